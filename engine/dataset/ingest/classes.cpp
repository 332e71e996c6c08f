#include "engine/dataset/ingest/classes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

// A label with up to this many whole numbers may as well be classes as amounts.
constexpr std::size_t kFewValues = 20;
constexpr std::size_t kLabelGrain = std::size_t{1} << 16;

std::optional<double> as_number(const std::string& text) { return parse_number(text, Decimal::kPoint); }

// Ascending, without NaN. Gives up, with an incomplete result, once there are more than `most`.
std::vector<double> distinct_values(std::span<const double> values, std::size_t most) {
  const auto add = [most](std::vector<double>& sorted, std::span<const double> more) {
    for (const double value : more) {
      if (sorted.size() > most) return;
      // Counting has no branch to mispredict, unlike a search.
      const auto below = std::ranges::count_if(sorted, [value](double known) { return known < value; });
      const auto place = sorted.begin() + below;
      if ((place == sorted.end() || *place != value) && !std::isnan(value)) sorted.insert(place, value);
    }
  };
  std::vector<double> all;
  std::mutex mutex;
  parallel_ranges(values.size(), kLabelGrain, [&](std::size_t begin, std::size_t end) {
    std::vector<double> some;
    add(some, values.subspan(begin, end - begin));
    const std::lock_guard lock(mutex);
    add(all, some);
  });
  return all;
}

template <typename Map>
void map_labels(std::span<double> labels, const Map& map) {
  parallel_ranges(labels.size(), kLabelGrain, [&](std::size_t begin, std::size_t end) {
    for (double& label : labels.subspan(begin, end - begin)) label = std::isnan(label) ? label : map(label);
  });
}

bool is_no_and_yes(const std::string& first, const std::string& second) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kPairs = {
      {{"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}}};
  return std::ranges::any_of(kPairs, [&](const auto& pair) {
    return equals_ignoring_case(first, pair.first) && equals_ignoring_case(second, pair.second);
  });
}

void check_class_count(const std::vector<std::string>& classes, const LabelRequest& request) {
  const std::string label = fmt::format("{}: the label {}", request.file, in_quotes(request.column));
  if (classes.size() == 1) {
    fail(Fault::kData, "{} has only one class, {}; training needs rows of two", label, in_quotes(classes.front()));
  }
  if (classes.size() > kMaxClasses) fail(Fault::kData, "{} has more than {} classes, the limit", label, kMaxClasses);
  if (classes.size() > 2 && request.kind == LabelKind::kBinary) {
    fail(Fault::kData, "{} has {} classes ({}), but a binary objective needs two; use multiclass, or see data.missing",
         label, classes.size(), quoted_list(classes));
  }
  if (classes.size() > 2 && !request.positive.empty()) {
    fail(Fault::kUsage, "{} has {} classes, but data.positive is for two", label, classes.size());
  }
}

// "none", "NA" and "-" are too often real classes, unless the others are no and yes.
bool means_no_label(const std::string& name, bool beside_no_and_yes) {
  return is_missing_number(name) &&
         (beside_no_and_yes || !(equals_ignoring_case(name, "none") || name == "NA" || name.size() == 1) ||
          name == "?");
}

bool are_no_and_yes(const std::vector<std::string>& names) {
  std::set<std::string> folded;
  for (const std::string& name : names) {
    if (!is_missing_number(name)) folded.insert(folded_name(name));
  }
  return folded.size() == 2 && is_no_and_yes(*folded.begin(), *folded.rbegin());
}

void warn_of_doubtful_classes(const std::vector<std::string>& classes, const LabelRequest& request) {
  if (std::ranges::count(classes, "NA") == 0) return;
  warn(
      Fault::kData,
      R"(the label {} has the class "NA"; if that means no label, list it in data.missing, or list the label in data.categorical to agree)",
      in_quotes(request.column));
}

// "12.5 kg", or amounts among which a word is the commonest cell.
void refuse_amounts(const std::vector<std::string>& classes, const LabelRequest& request) {
  const auto begins_with_number = [](const std::string& name) {
    const auto first =
        std::ranges::find_if(name, [](char c) { return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); });
    return first != name.end() && is_digit(*first);
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(classes, begins_with_number));
  if (request.kind != LabelKind::kInfer || count <= kFewValues || count * 2 <= classes.size()) return;
  fail(Fault::kData,
       "{}: the label {} has texts such as {}, which may be classes or amounts; set train.objective to multiclass, or "
       "write plain numbers and list other text in data.missing",
       request.file, in_quotes(request.column), in_quotes(*std::ranges::find_if(classes, begins_with_number)));
}

// A file that is cut inside its last cell still has whole rows.
void check_last_label(const std::vector<std::string>& classes, const std::string& last, const LabelRequest& request) {
  const auto whole = std::ranges::find_if(classes, [&](const std::string& name) { return name.starts_with(last); });
  if (whole == classes.end()) return;
  const std::string doubt = fmt::format(
      "{}: only the last row has the class {}, the start of {}; the file may be cut short, or else list the label in "
      "data.categorical",
      request.file, in_quotes(last), in_quotes(*whole));
  // It would turn a binary task into a multiclass one.
  if (classes.size() == 2) fail(Fault::kData, "{}", doubt);
  warn(Fault::kData, "{}", doubt);
}

void put_positive_last(std::vector<std::string>& classes, bool numbers, const LabelRequest& request) {
  if (!request.positive.empty()) {
    const u32 positive = ClassFinder(classes).find(normal_form(request.positive));
    if (positive == kNone) {
      fail(Fault::kData, "{}: data.positive is {}, but the classes of {} are {}", request.file,
           in_quotes(request.positive), in_quotes(request.column), quoted_list(classes));
    }
    std::swap(classes[positive], classes[1]);
  } else if (is_no_and_yes(classes[1], classes[0])) {
    std::swap(classes[0], classes[1]);
  } else if (!numbers && !is_no_and_yes(classes[0], classes[1])) {
    warn(Fault::kData, "of {} and {}, {} is taken as the positive class; set data.positive to choose",
         in_quotes(classes[0]), in_quotes(classes[1]), in_quotes(classes[1]));
    return;
  }
  if (classes[0] == "0" && classes[1] == "1") return;
  info("label {}: {} is the positive class and {} the negative", in_quotes(request.column), in_quotes(classes[1]),
       in_quotes(classes[0]));
}

void order_classes(std::vector<std::string>& classes, const LabelRequest& request) {
  std::ranges::sort(classes);
  const bool numbers =
      std::ranges::all_of(classes, [](const std::string& name) { return as_number(name).has_value(); });
  if (numbers) std::ranges::stable_sort(classes, {}, [](const std::string& name) { return *as_number(name); });
  if (!request.declared) refuse_amounts(classes, request);
  check_class_count(classes, request);
  if (!request.declared) warn_of_doubtful_classes(classes, request);
  if (classes.size() == 2) put_positive_last(classes, numbers, request);
}

}  // namespace

CodedTexts read_class_names(const ColumnBatch& batch, u32 column) {
  CodedTexts texts = read_texts(batch, column);
  if (batch.part().column_style(column).likely_type != CellType::kNumber) return texts;
  for (std::size_t code = 0; code < texts.values.size(); ++code) {
    std::string& text = texts.values[code];
    if (is_missing_number(text)) text.clear();
    const auto number = as_number(text);
    if (number && (std::isinf(*number) || *number != std::floor(*number))) {
      fail(Fault::kData,
           "{}: the label {} is {}, but classes are whole numbers or text; use the objective cross_entropy for "
           "probabilities, or regression",
           batch.place(texts.first_row_with(code)), in_quotes(batch.part().column_name(column)), text);
    }
    if (number) text = text.starts_with('+') ? number_text(*number) : canonical_category(text, Decimal::kPoint);
  }
  return texts;
}

std::vector<u32> classes_meant(const std::vector<std::string>& names, std::span<const std::size_t> counts) {
  const bool binary = are_no_and_yes(names);
  // Single letters may be classes in either case.
  const auto key_of = [&](const std::string& name) { return name.size() == 1 && !binary ? name : folded_name(name); };
  std::unordered_map<std::string, u32> commonest;
  for (u32 code = 0; code < names.size(); ++code) {
    u32& chosen = commonest.emplace(key_of(names[code]), code).first->second;
    if (counts[code] > counts[chosen]) chosen = code;
  }
  std::vector<u32> meant;
  for (const std::string& name : names) meant.push_back(means_no_label(name, binary) ? kNone : commonest[key_of(name)]);
  return meant;
}

void mend_class_slips(std::span<double> labels, const std::vector<std::string>& names, const LabelRequest& request) {
  if (request.declared || names.size() > kMaxClasses) return;
  std::vector<std::size_t> counts(names.size());
  // Most labels have no slip, and need no counting.
  if (std::ranges::equal(classes_meant(names, counts), std::views::iota(u32{0}, static_cast<u32>(names.size()))))
    return;
  for (const double code : labels) {
    if (!std::isnan(code)) ++counts[static_cast<std::size_t>(code)];
  }
  const std::vector<u32> meant = classes_meant(names, counts);
  for (u32 code = 0; code < names.size(); ++code) {
    if (meant[code] == kNone) {
      info("label {}: {} is no label, unless data.categorical lists the column", in_quotes(request.column),
           in_quotes(names[code]));
    } else if (meant[code] != code) {
      warn(Fault::kData,
           "the label {} has {} and {}, which are taken as one class; spell them alike, or list the label in "
           "data.categorical to keep them apart",
           in_quotes(request.column), in_quotes(names[code]), in_quotes(names[meant[code]]));
    }
  }
  map_labels(labels, [&](double code) {
    const u32 chosen = meant[static_cast<std::size_t>(code)];
    return chosen == kNone ? std::numeric_limits<double>::quiet_NaN() : chosen;
  });
}

bool are_few_long_wholes(std::span<const double> labels) {
  const auto first = std::ranges::find_if(labels, [](double label) { return !std::isnan(label); });
  if (first == labels.end() || std::abs(*first) < 0x1p53) return false;
  return distinct_values(labels, kFewValues).size() <= kFewValues;
}

std::vector<std::string> learn_classes(std::span<double> labels, const std::vector<std::string>& names,
                                       const LabelRequest& request) {
  std::vector<u8> used(names.size());
  std::vector<std::string> classes;
  for (std::size_t row = 0; row < labels.size() && classes.size() < min(names.size(), kMaxClasses + 1); ++row) {
    if (std::isnan(labels[row])) continue;
    const auto code = static_cast<std::size_t>(labels[row]);
    if (std::exchange(used[code], 1) != 0) continue;
    if (row + 1 == labels.size() && !request.declared) check_last_label(classes, names[code], request);
    classes.push_back(names[code]);
  }
  order_classes(classes, request);
  const ClassFinder finder(classes);
  std::vector<double> class_of_code(names.size());
  for (std::size_t code = 0; code < names.size(); ++code)
    class_of_code[code] = used[code] ? finder.find(names[code]) : 0;
  map_labels(labels, [&](double code) { return class_of_code[static_cast<u32>(code)]; });
  return classes;
}

std::vector<std::string> infer_classes(std::span<double> labels, const LabelRequest& request) {
  const std::vector<double> values = distinct_values(labels, kFewValues);
  const bool whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  if (!whole || values.size() > kFewValues) return {};
  std::vector<std::string> classes(values.size());
  std::ranges::transform(values, classes.begin(), number_text);
  if (classes.size() > 2) {
    fail(Fault::kUsage,
         "{}: the label {} holds {} whole numbers, from {} to {}, which may be classes or amounts; set train.objective "
         "to multiclass or regression",
         request.file, in_quotes(request.column), classes.size(), classes.front(), classes.back());
  }
  order_classes(classes, request);
  map_labels(labels, [positive = *as_number(classes[1])](double label) { return label == positive ? 1.0 : 0.0; });
  return classes;
}

}  // namespace trainer
