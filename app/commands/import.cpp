#include "engine/model/formats/import.h"

#include "app/command.h"
#include "app/shared.h"
#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

int run_import(const Arguments& arguments) {
  const std::string path = arguments.text("FILE");
  const std::string output = arguments.text("--output");
  check_outputs({output}, {path});
  Model model = import_model(read_file(path), path);
  if (arguments.has("--features")) rename_features(model, arguments.list("--features"));
  save_model(model, output);
  info("imported {} trees on {} features from {}", model.trees.size(), model.schema.features.size(),
       model.imported_from);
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
