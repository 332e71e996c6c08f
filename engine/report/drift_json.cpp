// What `trainer drift` prints.
#include <nlohmann/json.hpp>

#include "engine/report/drift.h"

namespace trainer {

std::string drift_json(const DriftReport& report) {
  using Ordered = nlohmann::ordered_json;
  constexpr int kDriftFormatVersion = 1;
  const auto entry = [](const ColumnDrift& drift, bool is_column) {
    Ordered json = {{"psi", drift.index}};
    if (is_column) {
      json["missing"] = drift.missing;
      json["unseen"] = drift.unseen;
      json["out_of_range"] = drift.out_of_range;
    }
    json["max_psi"] = drift.max_index ? Ordered(*drift.max_index) : Ordered();
    json["passed"] = drift.passed();
    return json;
  };
  Ordered json;
  json["format_version"] = kDriftFormatVersion;
  json["model_sha256"] = report.model_sha256;
  json["rows"] = report.row_count;
  json["passed"] = report.failure_count() == 0;
  json["warnings"] = report.warnings;
  json["prediction"] = report.prediction ? entry(*report.prediction, false) : Ordered{{"psi", nullptr}};
  json["columns"] = Ordered::object();
  // The names differ, and looking each up would take quadratic time.
  auto& columns = json["columns"].get_ref<Ordered::object_t&>();
  columns.reserve(report.columns.size());
  for (const ColumnDrift& column : report.columns) columns.emplace_back(column.name, entry(column, true));
  return json.dump(2, ' ', false, Ordered::error_handler_t::replace) + '\n';
}

}  // namespace trainer
