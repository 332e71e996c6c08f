// The parts of the page that need computing. Each is empty if it has nothing to show.
#pragma once

#include <span>
#include <vector>

#include "engine/report/html/markup.h"
#include "engine/report/html/page.h"

namespace trainer::html {

// By task: the cards for two classes, a confusion matrix, relevance by rank, residuals, or coverage.
Html fit_section(const Model& model, std::span<const ShownSet> sets);
// Importances, and how the top features move the score.
Html feature_sections(const Model& model);
Html drift_section(const std::vector<Drift>& drifts);
// The shares by band, in training and in `other`.
Html drift_card(const Drift& drift, const std::string& other);
Html column_section(const Model& model);

}  // namespace trainer::html
