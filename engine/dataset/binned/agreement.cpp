#include "engine/dataset/binned/agreement.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/text.h"

namespace trainer {
namespace {

constexpr std::string_view kRemedy = "set it to match, or run `trainer bin` again";

std::string shown(const std::string& text) { return text.empty() ? text : fmt::format("\"{}\"", text); }

std::string shown(std::vector<std::string> texts) {
  std::ranges::sort(texts);
  return texts.empty() ? "" : fmt::format("[\"{}\"]", fmt::join(texts, "\", \""));
}

void check_settings(const DatasetFile& file, const LoadRequest& request, const std::string& name) {
  const std::vector<BinSetting> wanted = bin_settings(request, kNone);
  for (const BinSetting& stored : file.settings) {
    const auto asked = std::ranges::find(wanted, stored.key, &BinSetting::key);
    if (asked == wanted.end() || asked->value == stored.value) continue;
    if (asked->value.empty()) {
      info("{}: {} = {}", name, stored.key, stored.value);
      continue;
    }
    fail(Fault::kUsage, "{} was binned with {} {}, but the config gives {}; {}", name, stored.key,
         stored.value.empty() ? "unset" : "= " + stored.value, asked->value, kRemedy);
  }
}

void check_label(const Schema& schema, LabelKind kind, const std::string& name) {
  const std::size_t count = schema.classes.size();
  if (kind == LabelKind::kInfer || (kind == LabelKind::kNumber && count == 0) ||
      (kind == LabelKind::kBinary && count == 2) || (kind == LabelKind::kMulticlass && count >= 2)) {
    return;
  }
  fail(Fault::kUsage, "{} holds the label {} as {}, which does not suit train.objective; {}", name,
       in_quotes(schema.label), count == 0 ? "numbers" : fmt::format("{} classes", count), kRemedy);
}

bool is_same_feature(const Feature& earlier, const Feature& binned) {
  return earlier.name == binned.name &&
         (earlier.kind == binned.kind || (earlier.categorical() && earlier.categories.empty())) &&
         std::ranges::mismatch(earlier.categories, binned.categories).in1 == earlier.categories.end();
}

bool continues(const Schema& earlier, const Schema& binned) {
  return earlier.classes == binned.classes &&
         std::ranges::mismatch(earlier.features, binned.features, is_same_feature).in1 == earlier.features.end();
}

}  // namespace

std::vector<BinSetting> bin_settings(const LoadRequest& request, std::size_t row_count) {
  const DataOptions& data = request.data;
  const BinOptions& bins = request.bins;
  std::vector<BinSetting> settings = {
      {"data.label", shown(data.label)},
      {"data.weight", shown(data.weight)},
      {"data.group", shown(data.group)},
      {"data.init_score", shown(data.init_score)},
      {"data.exposure", shown(data.exposure)},
      {"data.event", shown(data.event)},
      {"data.time", shown(data.time)},
      {"data.time_features", data.time_features && !data.time.empty() ? "true" : ""},
      {"data.positive", shown(data.positive)},
      {"data.features", shown(data.features)},
      {"data.ignore", shown(data.ignore)},
      {"data.categorical", shown(data.categorical)},
      {"data.numeric", shown(data.numeric)},
      {"data.missing", shown(data.read.missing)},
      {"data.valid_fraction", data.valid_fraction > 0 ? fmt::format("{}", data.valid_fraction) : ""},
      {"train.max_bin", fmt::format("{}", bins.max_bin)},
      {"train.min_data_in_bin", fmt::format("{}", bins.min_data_in_bin)},
      {"train.bin_construct_sample_cnt", fmt::format("{}", bins.bin_construct_sample_cnt)},
      {"train.enable_bundle", fmt::format("{}", bins.enable_bundle)},
  };
  if (!data.dates.empty()) settings.push_back({"data.dates", shown(data.dates)});
  if (data.valid_fraction > 0 || row_count > static_cast<std::size_t>(bins.bin_construct_sample_cnt)) {
    settings.push_back({"train.data_random_seed (by default train.seed)", fmt::format("{}", bins.data_random_seed)});
  }
  return settings;
}

void check_agreement(const DatasetFile& file, const LoadRequest& request, const std::string& name) {
  if (!request.data.more_labels.empty()) fail(Fault::kUsage, "{} holds one label, and data.label lists several", name);
  check_settings(file, request, name);
  check_label(file.schema, request.label_kind, name);
  if (request.schema != nullptr && !continues(*request.schema, file.schema)) {
    fail(Fault::kUsage,
         "{} has other features, categories or classes than train.input_model; run `trainer bin` with that key set",
         name);
  }
  if (file.held_out.data.row_count == 0) return;
  for (const std::string& column : request.slice_columns) {
    if (std::ranges::count(file.held_out.slices, column, &Slice::column) > 0) continue;
    fail(Fault::kUsage, "{} lacks the column {} that a gate is checked by; run `trainer bin` with that gate set", name,
         in_quotes(column));
  }
  if (std::ranges::count(request.data.valid, "valid", &NamedTable::name) > 0) {
    fail(Fault::kUsage, "{} already holds out a set named \"valid\"; remove data.valid, or name its set otherwise",
         name);
  }
}

}  // namespace trainer
