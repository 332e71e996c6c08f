// trainer generate: documents made from the tables that the program itself uses.
#include <array>

#include "app/completion.h"
#include "app/manual.h"
#include "app/shared.h"
#include "engine/base/atomic_file.h"
#include "engine/config/reference.h"

namespace trainer {
namespace {

struct Document {
  std::string_view name;
  std::string (*make)();
};

constexpr auto kDocuments = std::to_array<Document>({
    {"man", man_page},
    {"bash", bash_completion},
    {"zsh", zsh_completion},
    {"fish", fish_completion},
    {"schema", config_schema},
    {"reference", config_reference},
});

int run_generate(const Arguments& arguments) {
  for (const Document& document : kDocuments) {
    if (document.name == arguments.text("WHAT")) write_file(arguments.text("--output", "-"), document.make());
  }
  return 0;
}

}  // namespace

Command generate_command() {
  Flag what{.name = "WHAT", .takes = Takes::kText, .help = "The document", .required = true};
  for (const Document& document : kDocuments) what.choices.emplace_back(document.name);
  return {.name = "generate",
          .summary = "Print the man page, shell completion, or the config's JSON Schema or reference",
          .flags = {what, {"--output", Takes::kFile, "FILE", "Write here instead of to standard output", 'o'}},
          .run = run_generate};
}

}  // namespace trainer
