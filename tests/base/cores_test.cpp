#include "engine/base/cores.h"

#include <catch2/catch.hpp>

#include "tests/base/scratch_folder.h"

namespace trainer {

TEST_CASE("the least quota on the way up from the process's cgroup counts") {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/system.slice/job.service/step\n");
  root.write("sys/fs/cgroup/system.slice/job.service/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/other.slice/cpu.max", "100000 100000\n");
  CHECK(quota_cores(root.path()) == 0);
  root.write("sys/fs/cgroup/system.slice/job.service/cpu.max", "350000 100000\n");
  CHECK(quota_cores(root.path()) == 4);
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  CHECK(quota_cores(root.path()) == 4);
  root.write("sys/fs/cgroup/system.slice/cpu.max", "200000 100000\n");
  CHECK(quota_cores(root.path()) == 2);
}

TEST_CASE("a version 1 quota is found at the process's path, or at the top of a container's mount") {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/\n");
  const auto limit = [&](const std::string& group, std::string_view quota) {
    root.write("sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us", quota);
    root.write("sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us", "100000\n");
  };
  limit("/other", "100000\n");
  limit("", "500000\n");
  CHECK(quota_cores(root.path()) == 5);
  limit("", "-1\n");
  limit("/docker/1f", "300000\n");
  CHECK(quota_cores(root.path()) == 3);
}

}  // namespace trainer
