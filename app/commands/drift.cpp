// trainer drift: compares a table with the rows that a model was trained on.
#include "app/shared.h"
#include "app/verdict.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_drift(const Arguments& arguments) {
  const DriftReport report = measure_drift(config_from(arguments), {.model = arguments.text("MODEL"),
                                                                    .data = table_from(arguments),
                                                                    .max_psi = decimal_from(arguments, "--max-psi"),
                                                                    .ignore = arguments.list("--ignore"),
                                                                    .init_scores = !arguments.has("--no-init-score"),
                                                                    .summary = arguments.text("--summary"),
                                                                    .junit = arguments.text("--junit"),
                                                                    .report = arguments.text("--report")});
  print_result(drift_json(report));
  return announce_drift(report);
}

}  // namespace

Command drift_command() {
  return {
      .name = "drift",
      .summary = "Compare a table with the training rows, and print each column's drift as JSON",
      .flags = {operand("MODEL", "The model file"),
                table_operand("The rows to compare; they need no label"),
                {"--max-psi", Takes::kText, "X", "Fail above this index; by default 0.25, and more for few rows"},
                {"--ignore", Takes::kList, "COL,..", "Measure these columns, or the prediction, but do not gate them"},
                {"--no-init-score", Takes::kNothing, "",
                 "Do without the model's init_score column, and its prediction"},
                {"--config", Takes::kFile, "CONFIG", "Apply this config's ways of reading data"},
                {"--summary", Takes::kFile, "FILE", "Also write a Markdown summary"},
                {"--junit", Takes::kFile, "FILE", "Also write the checks as JUnit XML"},
                {"--report", Takes::kFile, "FILE", "Also write an HTML report"}},
      .reads_config = true,
      .computes = true,
      .run = run_drift};
}

}  // namespace trainer
