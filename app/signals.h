// Turns SIGINT and SIGTERM into a job's stop request.
#pragma once

#include "engine/base/stop.h"

namespace trainer {

// From now on, unless the process was started ignoring them. While the job has nothing to save, they end the process
// as they would by default. `request` must last as long as the process.
void stop_on_signals(StopRequest& request);

// The latest of them, or 0.
int caught_signal();

}  // namespace trainer
