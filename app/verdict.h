// Tells the user what a report found.
#pragma once

#include "engine/report/report.h"

namespace trainer {

// Logs the gates that failed, even under --quiet, and returns the exit code.
int announce_gates(const Report& report);

}  // namespace trainer
