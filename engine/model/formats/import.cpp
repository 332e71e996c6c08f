#include "engine/model/formats/import.h"

#include <fmt/format.h>

#include <set>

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

Model import_by_format(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  if (bytes.starts_with("tree\n") || bytes.starts_with("tree\r\n")) return lightgbm::read_model(bytes);
  if (bytes.starts_with("{L") || bytes.starts_with("binf")) {
    fail(Fault::kData, "it is in a binary format of XGBoost's; load it there and save it under a name ending in .json");
  }
  if (bytes.starts_with('{')) return xgboost::read_model(bytes);
  if (bytes.starts_with("\x89TRAINER")) fail(Fault::kData, "it is one of trainer's own files, and needs no import");
  fail(Fault::kData, "it is neither a LightGBM text model nor an XGBoost JSON model; save_model writes those");
}

}  // namespace

Model import_model(std::string_view bytes, const std::string& name) {
  try {
    Model model = import_by_format(bytes);
    require_distinct_names(model.schema, Fault::kData);
    const std::string flaw = find_flaw(model);
    require_sound(flaw.empty(), flaw);
    return model;
  } catch (const Error& error) {
    fail(error.fault(), "{}: {}", name, error.what());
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

}  // namespace trainer
