#include "engine/model/formats/export.h"

#include "app/command.h"
#include "app/shared.h"
#include "engine/base/atomic_file.h"
#include "engine/base/error.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

std::string convert(const Model& model, const std::string& format, bool float_operators) {
  if (format == "lightgbm") return export_lightgbm(model);
  if (format == "json") return export_json(model);
  return export_onnx(model, float_operators ? OnnxOperators::kFloat : OnnxOperators::kDouble);
}

int run_export(const Arguments& arguments) {
  const std::string format = arguments.text("--format");
  const std::string output = arguments.text("--output");
  if (arguments.has("--float") && format != "onnx") fail(Fault::kUsage, "--float needs --format onnx");
  check_outputs({output}, {arguments.text("MODEL")});
  write_file(output, convert(load_model(arguments.text("MODEL")), format, arguments.has("--float")));
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write a model as LightGBM text, ONNX or JSON",
          .flags = {operand("MODEL", "The model file"),
                    {"--format", Takes::kText, "FORMAT", "The format to write", 0, true, {"lightgbm", "onnx", "json"}},
                    {"--output", Takes::kFile, "FILE", "The file to write; - is standard output", 'o', true},
                    {"--float", Takes::kNothing, "", "ONNX: use the older float32 operators"}},
          .run = run_export};
}

}  // namespace trainer
