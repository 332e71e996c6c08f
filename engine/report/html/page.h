// report.html: one page with no script, no link and nothing to fetch. Charts are inline SVG.
#pragma once

#include <string>
#include <vector>

#include "engine/report/drift.h"
#include "engine/report/report.h"

namespace trainer {

// The report must be that of a training run.
std::string html_report(const Report& report, const std::vector<Drift>& drifts);

}  // namespace trainer
