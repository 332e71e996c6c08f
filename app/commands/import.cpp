#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_import(const Arguments& arguments) {
  ImportRequest request;
  request.file = arguments.text("FILE");
  request.output = arguments.text("--output");
  if (arguments.has("--features")) request.features = arguments.list("--features");
  import_model_file(request);
  return 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Convert a LightGBM text or XGBoost JSON model",
      .flags = {operand("FILE", "The model, as its library's save_model wrote it"),
                {"--output", Takes::kFile, "MODEL", "The model file to write", 'o', true},
                {"--features", Takes::kList, "COL,..", "The columns to read, in the order of the model's features"}},
      .run = run_import};
}

}  // namespace trainer
