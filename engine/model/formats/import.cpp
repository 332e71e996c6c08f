#include "engine/model/formats/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/columns/numbers.h"
#include "engine/model/formats/import_support.h"

namespace trainer {
namespace {

void require_distinct_names(const Schema& schema, Fault fault) {
  std::set<std::string_view> seen;
  for (const Feature& feature : schema.features) {
    if (feature.name.empty()) fail(fault, "a feature has no name");
    if (!seen.insert(feature.name).second) fail(fault, "two features are named {:?}", feature.name);
  }
}

enum class ForeignFormat : u8 { kLightgbm, kXgboostJson, kXgboostBinary, kCatboost };

constexpr std::size_t kMostForeignBytes = std::size_t{4} << 30;
constexpr std::size_t kTellingBytes = 4096;

std::string_view without_mark(std::string_view bytes) {
  return bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

// A table of JSON lines also starts with a brace, but not with these keys.
ForeignFormat json_format(std::string_view start) {
  const auto has = [&](std::string_view key) { return start.find(key) != std::string_view::npos; };
  if (start.size() > 1 && std::string_view("iUIlL").find(start[1]) != std::string_view::npos && has("learner")) {
    return ForeignFormat::kXgboostBinary;
  }
  if (has("\"features_info\"") || has("\"ctr_data\"")) return ForeignFormat::kCatboost;
  if (has("\"learner\"")) return ForeignFormat::kXgboostJson;
  fail(Fault::kData, "it is JSON, but not a model from XGBoost's or CatBoost's save_model; a dump cannot be imported");
}

ForeignFormat foreign_format(std::string_view bytes) {
  const std::string_view start = without_mark(bytes).substr(0, kTellingBytes);
  if (start.starts_with("tree\nversion=") || start.starts_with("tree\r\nversion=")) return ForeignFormat::kLightgbm;
  if (start.starts_with('{')) return json_format(start);
  if (start.starts_with("binf")) {
    fail(Fault::kData, "it is in XGBoost's old binary format; load it there and save it under a name ending in .json");
  }
  if (start.starts_with("CBM1")) {
    fail(Fault::kData, "it is in CatBoost's binary format; load it there and save it with format=\"json\"");
  }
  if (start.starts_with("\x89TRAINER")) fail(Fault::kData, "it is one of trainer's own files, and needs no import");
  if (start.starts_with('\x80')) fail(Fault::kData, "it is a Python pickle; load it there and call save_model");
  fail(Fault::kData,
       "it is not a model of LightGBM (text), XGBoost (JSON or UBJSON) or CatBoost (JSON); save_model writes those");
}

Model import_by_format(std::string_view bytes, std::span<const std::string> category_columns) {
  const ForeignFormat format = foreign_format(bytes);
  if (format == ForeignFormat::kLightgbm) return lightgbm::read_model(without_mark(bytes), category_columns);
  if (!category_columns.empty()) warn(Fault::kUsage, "--pandas-categories has no effect; it needs a LightGBM model");
  try {
    if (format == ForeignFormat::kCatboost) return catboost::read_model(without_mark(bytes));
    return xgboost::read_model(without_mark(bytes), format == ForeignFormat::kXgboostBinary);
  } catch (const nlohmann::json::parse_error& error) {
    fail(Fault::kData, "the file is damaged or cut short (it stops being JSON near byte {})", error.byte);
  } catch (const nlohmann::json::exception&) {
    fail(Fault::kData, "the file is damaged (a value is of the wrong type or out of range)");
  }
}

}  // namespace

std::string read_foreign_model(const std::string& path) {
  return read_file(path, [&](std::string_view start) {
    try {
      foreign_format(start);
    } catch (const Error& error) {
      fail(error.fault(), "{}: {}", path, error.what());
    }
    return kMostForeignBytes;
  });
}

Model import_model(std::string_view bytes, const std::string& name, std::span<const std::string> category_columns) {
  try {
    Model model = import_by_format(bytes, category_columns);
    read_cells_as_its_library(model);
    require_distinct_names(model.schema, Fault::kData);
    const std::string flaw = find_flaw(model);
    require_sound(flaw.empty(), flaw);
    return model;
  } catch (const Error& error) {
    fail(error.fault(), "{}: {}", name, error.what());
  }
}

void read_cells_as_its_library(Model& model) {
  const auto is_number = [](const std::string& name) {
    return name == kOtherCategory || parse_number(name, Decimal::kPoint).has_value();
  };
  for (Feature& feature : model.schema.features) {
    feature.absent_is_missing = model.imported_from == "xgboost";
    if (feature.match != CategoryMatch::kText || feature.categories.empty()) continue;
    if (std::ranges::all_of(feature.categories, is_number)) feature.match = CategoryMatch::kNumber;
  }
}

void rename_features(Model& model, std::span<const std::string> names) {
  std::vector<Feature>& features = model.schema.features;
  if (names.size() != features.size()) {
    fail(Fault::kUsage, "the model has {} features, but {} names are given", features.size(), names.size());
  }
  for (std::size_t place = 0; place < names.size(); ++place)
    features[place].name = features[place].column = names[place];
  require_distinct_names(model.schema, Fault::kUsage);
}

void rename_classes(Model& model, std::span<const std::string> names) {
  if (names.size() != model.schema.classes.size()) {
    fail(Fault::kUsage, "the model has {} classes, but --classes names {}", model.schema.classes.size(), names.size());
  }
  set_classes(model.schema, names, Fault::kUsage);
}

}  // namespace trainer
