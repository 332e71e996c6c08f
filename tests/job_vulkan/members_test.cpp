#include "tests/compute/require_device.h"
#include "tests/job/member_checks.h"

namespace trainer {

TEST_CASE("members in shared waves have the bytes that they have alone") {
  compute::require_device();
  require_as_alone(BackendChoice::kVulkan, 2, GENERATE(0U, 3U));
}

}  // namespace trainer
