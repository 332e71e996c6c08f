// The commands that only convert or show a model.
#include "engine/base/atomic_file.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/job/commands.h"
#include "engine/job/outputs.h"
#include "engine/model/describe.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/import.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

std::string exported(const Model& model, ExportFormat format, const std::string& name) {
  if (format == ExportFormat::kLightgbm) return export_lightgbm(model);
  if (format == ExportFormat::kJson) return export_json(model);
  if (model.has_linear_leaves())
    fail(Fault::kUsage, "this format cannot hold linear leaves; export to lightgbm or json");
  if (format == ExportFormat::kC) return export_c(model, name);
  if (format == ExportFormat::kSqlite) return export_sql(model, SqlDialect::kSqlite, name);
  if (format == ExportFormat::kDuckdb) return export_sql(model, SqlDialect::kDuckdb, name);
  if (format == ExportFormat::kPostgres) return export_sql(model, SqlDialect::kPostgres, name);
  return export_onnx(model, format == ExportFormat::kOnnxFloat ? OnnxOperators::kFloat : OnnxOperators::kDouble);
}

}  // namespace

void import_model_file(const ImportRequest& request) {
  check_outputs({request.output}, {request.file});
  Model model = import_model(read_foreign_model(request.file), request.file, request.category_columns);
  if (request.features) rename_features(model, *request.features);
  if (request.classes) rename_classes(model, *request.classes);
  save_model(model, request.output);
  info("imported {} trees on {} features from {}", model.trees.size(), model.schema.features.size(),
       model.imported_from);
}

void export_model_file(const ExportRequest& request) {
  check_outputs({request.output}, {request.model});
  Model model = load_model(request.model);
  if (!request.with_decision) model.decision = {};
  write_file(request.output, exported(model, request.format, request.name));
}

std::string inspect_model_file(const std::string& path, ModelView view, std::size_t tree) {
  const Model model = load_model(path);
  if (view == ModelView::kSummary) return describe_model(model);
  if (view == ModelView::kJson) return export_json(model);
  if (tree >= model.trees.size()) {
    fail(Fault::kUsage, "--tree is {}, but the model has {} trees, numbered from 0", tree, model.trees.size());
  }
  return view == ModelView::kGraphviz ? tree_as_graphviz(model, tree) : tree_as_text(model, tree);
}

}  // namespace trainer
