// trainer eval: measures a saved model on a labelled file, and applies a config's gates.
#include "app/shared.h"
#include "app/verdict.h"
#include "engine/config/checks.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_eval(const Arguments& arguments) {
  Config config = config_from(arguments);
  if (arguments.has("--metric")) config.train.metric = arguments.list("--metric");
  for (const std::string& name : arguments.list("--metric")) check_metric_name(name, "--metric");
  const Report report = evaluate_model(
      config, {.model = arguments.text("MODEL"),
               .data = table_from(arguments),
               .label = arguments.has("--label") ? std::optional(arguments.text("--label")) : std::nullopt,
               .weights = !arguments.has("--unweighted"),
               .init_scores = !arguments.has("--no-init-score"),
               .threshold = decimal_from(arguments, "--threshold"),
               .summary = arguments.text("--summary"),
               .junit = arguments.text("--junit"),
               .report = arguments.text("--report")});
  print_result(metrics_json(report));
  return announce_gates(report);
}

}  // namespace

Command eval_command() {
  return {.name = "eval",
          .summary = "Measure a model on a labelled file, and print the metrics as JSON",
          .flags = {operand("MODEL", "The model file"),
                    table_operand("The labelled table"),
                    {"--metric", Takes::kList, "NAME,..",
                     "What to measure; by default the config's metrics, or the model's loss"},
                    {"--config", Takes::kFile, "CONFIG", "Apply this config's gates, metrics and ways of reading data"},
                    {"--label", Takes::kText, "COL", "The label column, if it is not the one the model remembers"},
                    {.name = "--unweighted", .help = "Do without the model's weight column"},
                    {.name = "--no-init-score", .help = "Do without the model's init_score column"},
                    {"--threshold", Takes::kText, "P", "Judge decisions at this threshold instead of the model's"},
                    {"--report", Takes::kFile, "FILE", "Also write an HTML report"},
                    {"--summary", Takes::kFile, "FILE", "Also write a Markdown summary"},
                    {"--junit", Takes::kFile, "FILE", "Also write the gates as JUnit XML"}},
          .reads_config = true,
          .computes = true,
          .run = run_eval};
}

}  // namespace trainer
