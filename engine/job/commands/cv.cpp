// Cross-validates a config, and writes the out-of-fold predictions if asked.
#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/job/commands.h"
#include "engine/job/cross_validation.h"
#include "engine/job/outputs.h"
#include "engine/job/prediction_writer.h"

namespace trainer {
namespace {

constexpr std::size_t kWrittenRows = 1 << 16;

void write_predictions(const CrossValidation& result, const std::string& path) {
  AtomicFile file(path);
  PredictionWriter writer(result.outline, {}, {{"row", "BIGINT", true}, {"fold", "BIGINT", true}}, output_style(path),
                          file);
  const std::size_t width = result.outline.output_count;
  for (std::size_t first = 0; first < result.rows.size(); first += kWrittenRows) {
    std::vector<double> scores;
    std::vector<std::string> kept;
    for (const HeldOutRow& row : std::span(result.rows).subspan(first, min(kWrittenRows, result.rows.size() - first))) {
      const auto own = std::span(result.scores[row.fold]).subspan(row.place * width, width);
      scores.insert(scores.end(), own.begin(), own.end());
      kept.push_back(std::to_string(u64{row.file_row} + 1));
      kept.push_back(std::to_string(row.fold + 1));
    }
    writer.write({.raw_scores = scores, .kept = kept});
  }
  writer.finish();
  file.commit();
}

}  // namespace

CrossValidation cross_validate_config(const Config& config, u32 fold_count, const ProgressCallback& on_round) {
  set_thread_count(config.device.threads);
  const std::string& path = config.output.predictions;
  output_style(path);  // refuses a name before the work is done
  if (!path.empty()) prepare_outputs(config, {path});
  check_outputs({path}, {config.train.input_model});

  CrossValidation result = cross_validate(config, fold_count, on_round);
  if (!path.empty()) write_predictions(result, path);
  for (const FoldMetric& metric : result.metrics) {
    info("{}: mean {}, standard deviation {} (constant {})", metric.name, format_metric(metric.mean),
         format_metric(metric.deviation), format_metric(metric.constant));
  }
  result.warnings = warnings();
  return result;
}

}  // namespace trainer
