// Tells the user what a report found.
#pragma once

#include "engine/report/drift.h"
#include "engine/report/report.h"

namespace trainer {

// Logs the gates that failed, even under --quiet, and returns the exit code.
int announce_gates(const Report& report);
// The same for the checks of drift.
int announce_drift(const DriftReport& report);

}  // namespace trainer
