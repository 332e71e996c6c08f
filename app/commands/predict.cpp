#include "app/command.h"
#include "app/shared.h"
#include "engine/base/log.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_predict(const Arguments& arguments) {
  const Config config = config_from(arguments);
  const PredictRequest request{.table = table_from(arguments),
                               .read = config.data.read,
                               .columns = {.keep = arguments.list("--keep"),
                                           .raw = arguments.has("--raw"),
                                           .leaves = arguments.has("--leaf"),
                                           .contributions = arguments.has("--contrib"),
                                           .reasons = static_cast<u32>(arguments.number("--reasons", 0))},
                               .threshold = decimal_from(arguments, "--threshold"),
                               .init_scores = !arguments.has("--no-init-score"),
                               .output = arguments.text("--output", "-"),
                               .output_format = arguments.text("--output-format"),
                               .verbatim = arguments.has("--verbatim")};
  const PredictTimes times = predict_with_model(arguments.text("MODEL"), request, config.device);
  if (arguments.has("--profile")) {
    info("seconds for {} rows: prepare {:.4f}, read {:.4f}, score {:.4f}, write {:.4f}", times.row_count,
         times.prepare_seconds, times.read_seconds, times.score_seconds, times.write_seconds);
  }
  return 0;
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Score each row of a table",
      .flags = {operand("MODEL", "The model file"),
                table_operand("The rows to score"),
                {"--output", Takes::kFile, "FILE",
                 "Write here instead of to standard output, in the format that the name says", 'o'},
                {.name = "--output-format",
                 .takes = Takes::kText,
                 .value_name = "NAME",
                 .help = "What to write, whatever the output's name",
                 .choices = {"csv", "csv.gz", "csv.zst", "jsonl", "jsonl.gz", "jsonl.zst", "parquet"}},
                {"--keep", Takes::kList, "COL,..", "Copy these columns to the output; '*' copies all"},
                {"--raw", Takes::kNothing, "", "Add the raw score"},
                {"--leaf", Takes::kNothing, "", "Add the row's leaf in each tree"},
                {"--contrib", Takes::kNothing, "", "Add each feature's contribution to the raw score (TreeSHAP)"},
                {"--reasons", Takes::kNumber, "N", "Add the N columns that moved the row's raw score most"},
                {"--threshold", Takes::kText, "P", "Add the class that this threshold decides, instead of the model's"},
                {"--no-init-score", Takes::kNothing, "", "Do without the model's init_score column"},
                {"--verbatim", Takes::kNothing, "", "Put no ' before text that a spreadsheet would run"},
                {"--profile", Takes::kNothing, "", "Log the time of each stage"}},
      .reads_config = true,
      .computes = true,
      .run = run_predict};
}

}  // namespace trainer
