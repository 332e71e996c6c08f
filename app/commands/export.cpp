#include <map>

#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_export(const Arguments& arguments) {
  const std::string format = arguments.text("--format");
  for (const auto& [flag, owner] :
       {std::pair{"--float", "onnx"}, {"--name", "c"}, {"--dialect", "sql"}, {"--table", "sql"}}) {
    if (arguments.has(flag) && format != owner) fail(Fault::kUsage, "{} needs --format {}", flag, owner);
  }
  if (format == "sql" && !(arguments.has("--dialect") && arguments.has("--table"))) {
    fail(Fault::kUsage, "--format sql needs --dialect sqlite, duckdb or postgres, and --table NAME");
  }
  if (format != "c" && format != "sql" && !arguments.has("--output")) {
    fail(Fault::kUsage, "--output is required with --format {}; - is standard output", format);
  }
  const std::map<std::string, ExportFormat> formats = {
      {"lightgbm", ExportFormat::kLightgbm},
      {"onnx", arguments.has("--float") ? ExportFormat::kOnnxFloat : ExportFormat::kOnnx},
      {"json", ExportFormat::kJson},
      {"c", ExportFormat::kC},
      {"sqlite", ExportFormat::kSqlite},
      {"duckdb", ExportFormat::kDuckdb},
      {"postgres", ExportFormat::kPostgres}};
  export_model_file({.model = arguments.text("MODEL"),
                     .format = formats.at(arguments.text("--dialect", format)),
                     .output = arguments.text("--output", "-"),
                     .with_decision = !arguments.has("--no-decision"),
                     .name = arguments.text("--table", arguments.text("--name", "model"))});
  return 0;
}

}  // namespace

Command export_command() {
  return {
      .name = "export",
      .summary = "Write a model as C, SQL, LightGBM text, ONNX or JSON",
      .flags = {operand("MODEL", "The model file"),
                {"--format",
                 Takes::kText,
                 "FORMAT",
                 "The format to write",
                 0,
                 true,
                 {"c", "sql", "lightgbm", "onnx", "json"}},
                {"--output", Takes::kFile, "FILE", "The file to write; - is standard output", 'o'},
                {"--no-decision", Takes::kNothing, "", "Leave out the calibrator, threshold and interval"},
                {"--name", Takes::kText, "NAME", "C: begin every name with this instead of model"},
                {"--dialect", Takes::kText, "ENGINE", "SQL: the database", 0, false, {"sqlite", "duckdb", "postgres"}},
                {"--table", Takes::kText, "NAME", "SQL: the table or view to score"},
                {"--float", Takes::kNothing, "", "ONNX: use the older float32 operators"}},
      .run = run_export};
}

}  // namespace trainer
