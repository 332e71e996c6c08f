// The parts of the page that need computing. Each is empty if it has nothing to show.
#pragma once

#include <vector>

#include "engine/report/drift.h"
#include "engine/report/html/markup.h"

namespace trainer {

struct Model;
struct TrainResult;

namespace html {

// By task: ROC, precision-recall and calibration; a confusion matrix; relevance by rank; or residuals.
Html fit_section(const TrainResult& training);
// Importances, and how the top features move the score.
Html feature_sections(const Model& model);
Html drift_section(const Model& model, const std::vector<Drift>& drifts);
Html column_section(const Model& model);

}  // namespace html
}  // namespace trainer
