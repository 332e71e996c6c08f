#include "engine/backend/cluster/mpi/launch.h"

#include <array>
#include <cstdlib>

namespace trainer::cluster {
namespace {

struct Sign {
  const char* variable;
  Launch::Protocol protocol;
  bool is_count;
};

// The first that is set decides. Slurm's comes late: under it, the other launchers start their daemons through srun.
constexpr std::array kSigns = {
    Sign{"OMPI_COMM_WORLD_SIZE", Launch::Protocol::kPmix, true},
    Sign{"PMI_SIZE", Launch::Protocol::kPmi, true},         // MPICH's mpiexec, srun --mpi=pmi2
    Sign{"PMI_PORT", Launch::Protocol::kPmi, false},        // mpiexec -pmi-port
    Sign{"PRTE_LAUNCHED", Launch::Protocol::kPmix, false},  // prterun
    Sign{"SLURM_STEP_NUM_TASKS", Launch::Protocol::kNone, true},
    Sign{"PMIX_RANK", Launch::Protocol::kPmix, false},
};

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : static_cast<int>(std::strtol(text, nullptr, 10));
}

}  // namespace

std::optional<Launch> find_launch() {
  if (number_in("TRAINER_ALONE") != 0) return std::nullopt;
  for (const Sign& sign : kSigns) {
    const char* value = std::getenv(sign.variable);
    if (value == nullptr) continue;
    if (sign.is_count && number_in(sign.variable) < 2) return std::nullopt;
    Launch launch{.protocol = sign.protocol,
                  .count = sign.is_count ? number_in(sign.variable) : 0,
                  .sign = sign.variable + ("=" + std::string(value))};
    if (launch.protocol == Launch::Protocol::kNone && std::getenv("PMIX_RANK") != nullptr) {
      launch.protocol = Launch::Protocol::kPmix;
    }
    return launch;
  }
  return std::nullopt;
}

}  // namespace trainer::cluster
