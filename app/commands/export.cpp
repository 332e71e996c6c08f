#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_export(const Arguments& arguments) {
  const std::string name = arguments.text("--format");
  if (arguments.has("--float") && name != "onnx") fail(Fault::kUsage, "--float needs --format onnx");
  ExportFormat format = arguments.has("--float") ? ExportFormat::kOnnxFloat : ExportFormat::kOnnx;
  if (name == "lightgbm") format = ExportFormat::kLightgbm;
  if (name == "json") format = ExportFormat::kJson;
  export_model_file(arguments.text("MODEL"), format, arguments.text("--output"), !arguments.has("--no-decision"));
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write a model as LightGBM text, ONNX or JSON",
          .flags = {operand("MODEL", "The model file"),
                    {"--format", Takes::kText, "FORMAT", "The format to write", 0, true, {"lightgbm", "onnx", "json"}},
                    {"--output", Takes::kFile, "FILE", "The file to write; - is standard output", 'o', true},
                    {"--no-decision", Takes::kNothing, "", "Leave out the calibrator, threshold and interval"},
                    {"--float", Takes::kNothing, "", "ONNX: use the older float32 operators"}},
          .run = run_export};
}

}  // namespace trainer
