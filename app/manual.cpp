#include "app/manual.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "app/version.h"
#include "engine/config/field.h"
#include "engine/config/keys.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kAbout = "gradient-boosted trees on any GPU, with the same model everywhere";
constexpr std::string_view kStreams = "Results go to standard output, logs and progress to standard error.";

Rows exit_codes() {
  return {{"0", "Done"},
          {"1", "An output could not be written, host memory ran out, or an internal failure"},
          {"2", "A mistake on the command line or in the config"},
          {"3", "A fault in a data or model file"},
          {"4", "A fault of the device"},
          {"5", "A gate failed, or drift found some"},
          {"128+N", "Stopped by signal N"}};
}

std::string with_value(const Flag& flag, const std::string& name) {
  return flag.takes == Takes::kNothing || flag.positional() ? name : name + " " + flag.value_name;
}

Rows flag_rows(const Command& command) {
  Rows rows;
  for (const Flag& flag : command.flags) {
    const std::string names = flag.letter == 0 ? flag.name : fmt::format("-{}, {}", flag.letter, flag.name);
    rows.emplace_back(with_value(flag, names),
                      flag.choices.empty() ? flag.help : flag.help + ": " + join_words(flag.choices, "or"));
  }
  return rows;
}

std::string columns(const Rows& rows) {
  std::size_t width = 0;
  for (const auto& [term, meaning] : rows) width = std::max(width, term.size());
  std::string text;
  for (const auto& [term, meaning] : rows) text += fmt::format("  {:<{}}  {}\n", term, width, meaning);
  return text;
}

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // keeps a leading dot from being a request
  for (const char letter : text) {
    if (letter == '\\' || letter == '-') escaped += '\\';
    if (letter != '`') escaped += letter;
  }
  return escaped;
}

std::string roff_list(const Rows& rows) {
  std::string text;
  for (const auto& [term, meaning] : rows) text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
  return text;
}

std::string roff_configuration() {
  std::string text = ".SH CONFIGURATION\nA config is a TOML file. Paths in it are relative to the file.\n";
  for (const Section& section : default_sections()) {
    Rows rows;
    for (const Key& key : section.keys)
      rows.emplace_back(key.name, fmt::format("{} Takes {}.", key.help, accepted_values(key)));
    text += fmt::format(".SS {}\n{}\n{}", section.heading(), roff(section.help), roff_list(rows));
  }
  return text;
}

}  // namespace

std::string synopsis(const Command& command) {
  std::string text = "trainer " + command.name;
  for (const Flag& flag : command.flags) {
    if (flag.required) text += " " + with_value(flag, flag.letter == 0 ? flag.name : std::string{'-', flag.letter});
  }
  return text + " [options]";
}

std::string program_help() {
  Rows rows;
  for (const Command& command : commands()) rows.emplace_back(command.name, command.summary);
  return fmt::format(
      "trainer: {}\n\nUsage: trainer COMMAND [options]\n       trainer COMMAND --help\n       trainer --version\n\n"
      "Commands:\n{}\n{}\n\nExit codes:\n{}",
      kAbout, columns(rows), kStreams, columns(exit_codes()));
}

std::string command_help(const Command& command) {
  return fmt::format("{}.\n\nUsage: {}\n\n{}", command.summary, synopsis(command), columns(flag_rows(command)));
}

std::string man_page() {
  std::string text = fmt::format(
      ".TH TRAINER 1 \"\" \"trainer {}\" \"User Commands\"\n.SH NAME\ntrainer \\- {}\n"
      ".SH SYNOPSIS\n.B trainer\n.I COMMAND\n[options]\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      version(), kAbout, kStreams);
  for (const Command& command : commands()) {
    text += fmt::format(".SS \"{}\"\n{}.\n{}", roff(synopsis(command)), roff(command.summary),
                        roff_list(flag_rows(command)));
  }
  return text + roff_configuration() + ".SH \"EXIT STATUS\"\n" + roff_list(exit_codes());
}

}  // namespace trainer
