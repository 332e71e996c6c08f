// Commands and their flags as plain data. The parser, the help, the man page and shell completion all read it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

constexpr int kExitGateFailed = 5;
constexpr int kExitSignalBase = 128;

enum class Takes {
  kNothing,  // a switch
  kText,
  kFile,
  kNumber,  // a whole number, 0 or more
  kList,    // separated by commas, and the flag may repeat; an item in double quotes may hold commas
  kRepeated,
  kFiles,  // a positional argument that takes all that are left
};

// A name without dashes, such as "MODEL", is a positional argument.
struct Flag {
  std::string name;  // "--output"
  Takes takes = Takes::kNothing;
  std::string value_name = {};  // "FILE"
  std::string help = {};
  char letter = 0;  // 'o'
  bool required = false;
  std::vector<std::string> choices = {};

  [[nodiscard]] bool positional() const { return !name.starts_with('-'); }
  [[nodiscard]] bool names_files() const { return takes == Takes::kFile || takes == Takes::kFiles; }
};

// A required positional file.
inline Flag operand(const std::string& name, const std::string& help) {
  return {.name = name, .takes = Takes::kFile, .help = help, .required = true};
}

// The last positional argument of a command that reads a table.
inline Flag table_operand(const std::string& help) {
  return {.name = "DATA",
          .takes = Takes::kFiles,
          .help = help + ": files, folders or globs; - reads standard input",
          .required = true};
}

// What the user gave, by Flag::name.
struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> values;

  [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name, const std::string& fallback = {}) const;
  [[nodiscard]] int number(std::string_view name, int fallback) const;
};

struct Command {
  std::string name;
  std::string summary;                     // one line, without a full stop
  std::vector<Flag> flags = {};            // every command also takes --strict and --quiet
  bool reads_config = false;               // adds --set and --unset
  bool computes = false;                   // adds --backend, --device and --threads
  int (*run)(const Arguments&) = nullptr;  // returns the exit code; faults are thrown
};

// Every command, in the order of the help, with the shared flags added.
const std::vector<Command>& commands();

// Each is defined in app/commands/NAME.cpp and listed in app/command.cpp.
Command train_command();
Command predict_command();
Command eval_command();
Command drift_command();
Command bin_command();
Command init_command();
Command cv_command();
Command tune_command();
Command inspect_command();
Command export_command();
Command transform_command();
Command import_command();
Command devices_command();
Command generate_command();

}  // namespace trainer
