#include "app/command.h"
#include "app/shared.h"
#include "engine/base/error.h"
#include "engine/model/describe.h"
#include "engine/model/formats/export.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

std::string describe_tree(const Model& model, const Arguments& arguments) {
  const auto tree = static_cast<std::size_t>(arguments.number("--tree", 0));
  if (tree >= model.trees.size()) {
    fail(Fault::kUsage, "--tree is {}, but the model has {} trees, numbered from 0", tree, model.trees.size());
  }
  return arguments.has("--graphviz") ? tree_as_graphviz(model, tree) : tree_as_text(model, tree);
}

int run_inspect(const Arguments& arguments) {
  const bool one_tree = arguments.has("--tree") || arguments.has("--graphviz");
  if (one_tree && arguments.has("--json")) {
    fail(Fault::kUsage, "--json prints every tree; use it without --tree and --graphviz");
  }
  const Model model = load_model(arguments.text("MODEL"));
  if (one_tree) {
    print_result(describe_tree(model, arguments));
  } else {
    print_result(arguments.has("--json") ? export_json(model) : describe_model(model));
  }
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
