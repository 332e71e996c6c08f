// trainer devices: what this machine can train on.
#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_devices(const Arguments& arguments) {
  print_result(describe_machine(arguments.has("--json")));
  return 0;
}

}  // namespace

Command devices_command() {
  return {.name = "devices",
          .summary = "List the devices, and whether each can be used",
          .flags = {{.name = "--json", .help = "Print JSON"}},
          .run = run_devices};
}

}  // namespace trainer
