#include "app/command.h"
#include "app/shared.h"
#include "engine/base/log.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_predict(const Arguments& arguments) {
  const Config config = config_from(arguments);
  PredictRequest request = table_request_from(arguments, config);
  request.columns.raw = arguments.has("--raw");
  request.columns.leaves = arguments.has("--leaf");
  request.columns.contributions = arguments.has("--contrib");
  request.columns.reasons = static_cast<u32>(arguments.number("--reasons", 0));
  request.columns.errors = arguments.text("--on-error") == "row";
  request.threshold = decimal_from(arguments, "--threshold");
  request.init_scores = !arguments.has("--no-init-score");
  const PredictTimes times = predict_with_model(arguments.text("MODEL"), request, config.device);
  if (arguments.has("--profile")) {
    info("seconds for {} rows: prepare {:.4f}, read {:.4f}, score {:.4f}, write {:.4f}", times.row_count,
         times.prepare_seconds, times.read_seconds, times.score_seconds, times.write_seconds);
  }
  return 0;
}

}  // namespace

Command predict_command() {
  return {.name = "predict",
          .summary = "Score each row of a table",
          .flags = with_output_flags(
              {operand("MODEL", "The model file"),
               table_operand("The rows to score"),
               {"--raw", Takes::kNothing, "", "Add the raw score"},
               {"--leaf", Takes::kNothing, "", "Add the row's leaf in each tree"},
               {"--contrib", Takes::kNothing, "", "Add each feature's contribution to the raw score (TreeSHAP)"},
               {"--reasons", Takes::kNumber, "N", "Add the N columns that moved the row's raw score most"},
               {"--threshold", Takes::kText, "P", "Add the class that this threshold decides, instead of the model's"},
               {"--no-init-score", Takes::kNothing, "", "Do without the model's init_score column"},
               {"--on-error",
                Takes::kText,
                "WHAT",
                "At a row that cannot be read: stop, or give the row its message in the column error and go on",
                0,
                false,
                {"stop", "row"}},
               {"--profile", Takes::kNothing, "", "Log the time of each stage"}}),
          .reads_config = true,
          .computes = true,
          .run = run_predict};
}

}  // namespace trainer
