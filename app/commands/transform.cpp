#include "app/shared.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_transform(const Arguments& arguments) {
  transform_with_model(arguments.text("MODEL"), table_request_from(arguments, config_from(arguments)),
                       arguments.has("--codes"));
  return 0;
}

}  // namespace

Command transform_command() {
  return {.name = "transform",
          .summary = "Write the features that the trees see, as the LightGBM and ONNX exports take them",
          .flags = with_output_flags({operand("MODEL", "The model file"),
                                      table_operand("The rows to transform"),
                                      {"--codes", Takes::kNothing, "", "Write categories as LightGBM's numbers"}}),
          .reads_config = true,
          .run = run_transform};
}

}  // namespace trainer
