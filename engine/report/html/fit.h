// What the cards of the section "Fit" share. Every figure counts rows by weight.
#pragma once

#include <span>
#include <vector>

#include "engine/report/html/chart.h"
#include "engine/report/html/page.h"

namespace trainer::html {

// The mean of `values` against the mean prediction, in about `part_count` parts of the rows in the order of their
// predictions. Tied rows stay together. With `by_mass`, half of a part's size is its share of the predictions' sum, so
// that the few rows that hold most of a rare class get parts of their own.
std::vector<Point> means_by_prediction(const ScoredRows& rows, std::span<const double> predictions,
                                       std::span<const double> values, std::size_t part_count, bool by_mass = false);

// A dashed line at this height, across the points that the chart has so far.
void add_level(LineChart& chart, double height, std::string name = "");

// ROC, precision and recall, calibration, gain, lift, and a table of thresholds for each set.
Html binary_cards(const Model& model, std::span<const ShownSet> sets);

// How many labels lie below each quantile and within the interval; empty for a model with neither.
Html coverage_cards(const Model& model, std::span<const ShownSet> sets);

}  // namespace trainer::html
