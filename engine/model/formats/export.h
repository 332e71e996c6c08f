// A model in the formats of other runtimes. Each warns of what its format cannot carry.
#pragma once

#include <string>

#include "engine/model/model.h"

namespace trainer {

std::string export_lightgbm(const Model& model);

enum class OnnxOperators : u8 {
  kDouble,  // TreeEnsemble, from ai.onnx.ml opset 5
  kFloat,   // TreeEnsembleRegressor, which older runtimes have
};
std::string export_onnx(const Model& model, OnnxOperators operators);

// These two take the raw columns. `name` begins every name in the C file.
std::string export_c(const Model& model, const std::string& name);

enum class SqlDialect : u8 { kSqlite, kDuckdb, kPostgres };
std::string export_sql(const Model& model, SqlDialect dialect, const std::string& table);

// Carries everything, so it never warns. docs/models.md describes it.
std::string export_json(const Model& model);

}  // namespace trainer
