#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_import(const Arguments& arguments) {
  ImportRequest request;
  request.file = arguments.text("FILE");
  request.output = arguments.text("--output");
  if (arguments.has("--features")) request.features = arguments.list("--features");
  if (arguments.has("--classes")) request.classes = arguments.list("--classes");
  request.category_columns = arguments.list("--pandas-categories");
  import_model_file(request);
  return 0;
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Convert a model of LightGBM, XGBoost or CatBoost",
          .flags = {operand("FILE", "The model, as its library's save_model wrote it"),
                    {"--output", Takes::kFile, "MODEL", "The model file to write", 'o', true},
                    {"--features", Takes::kList, "COL,..", "The columns to read, in the order of the model's features"},
                    {"--classes", Takes::kList, "NAME,..", "The names of the classes 0, 1, .."},
                    {"--pandas-categories", Takes::kList, "COL,..",
                     "LightGBM: the features that were pandas category columns, where its file leaves that open"}},
          .run = run_import};
}

}  // namespace trainer
