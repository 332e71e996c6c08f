// The backend that runs on the process's worker threads.
#pragma once

#include <memory>

#include "engine/boost/backend.h"

namespace trainer::cpu {

// With `profile`, the backend times its stages.
std::unique_ptr<Backend> make_backend(bool profile);

}  // namespace trainer::cpu
