#include <cstdlib>

#include "tests/compute/require_device.h"
#include "tests/job/member_checks.h"

namespace trainer {

TEST_CASE("members in shared waves have the bytes that they have alone") {
  compute::require_device();
  require_as_alone(BackendChoice::kVulkan, 2, GENERATE(0U, 3U));
}

TEST_CASE("members that share their dispatches have the bytes that they have alone") {
  compute::require_device();
  setenv("TRAINER_VULKAN_TUNING",
         "stacks=1,direct_groups=65535,small_rows=1000,sifted_rows=1000,small_histogram_rows=99", 1);
  require_as_alone(BackendChoice::kVulkan, 2, 0);
  unsetenv("TRAINER_VULKAN_TUNING");
}

}  // namespace trainer
