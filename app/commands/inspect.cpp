#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/job/commands.h"

namespace trainer {
namespace {

int run_inspect(const Arguments& arguments) {
  ModelView view = ModelView::kSummary;
  if (arguments.has("--tree")) view = ModelView::kTree;
  if (arguments.has("--graphviz")) view = ModelView::kGraphviz;
  if (arguments.has("--json")) {
    if (view != ModelView::kSummary)
      fail(Fault::kUsage, "--json prints every tree; use it without --tree and --graphviz");
    view = ModelView::kJson;
  }
  print_result(inspect_model_file(arguments.text("MODEL"), view, arguments.number("--tree", 0)));
  return 0;
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Show a model's columns, importances and parameters, or one of its trees",
          .flags = {operand("MODEL", "The model file"),
                    {"--json", Takes::kNothing, "", "Print all of it, with every tree, as JSON"},
                    {"--tree", Takes::kNumber, "N", "Print this tree, counted from 0"},
                    {"--graphviz", Takes::kNothing, "", "Print the tree as a graph for dot"}},
          .run = run_inspect};
}

}  // namespace trainer
