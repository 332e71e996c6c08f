// The HTML reports: one page each, with no script, no link and nothing to fetch. Charts are inline SVG.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/objective/metrics/metric.h"
#include "engine/report/drift.h"
#include "engine/report/report.h"

namespace trainer {

// A measured set. Ranking goes by rows.groups.
struct ShownSet {
  std::string name;
  ScoredRows rows;
};

// Of a training run, or of eval.
std::string html_report(const Report& report, const Model& model, std::span<const ShownSet> sets);

std::string drift_html(const DriftReport& report);

}  // namespace trainer
