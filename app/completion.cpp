#include "app/completion.h"

#include <fmt/core.h>

#include "app/command.h"
#include "engine/config/keys.h"

namespace trainer {
namespace {

// What may follow a flag, separated by spaces; empty if it is not one of a few words.
std::string candidates(const Flag& flag) {
  std::string words;
  for (const std::string& choice : flag.choices) words += choice + ' ';
  if (flag.name == "--set" || flag.name == "--unset") {
    for (const Section& section : default_sections()) {
      if (section.name == "gates") continue;
      for (const Key& key : section.keys) words += fmt::format("{}.{} ", section.name, key.name);
    }
  }
  if (!words.empty()) words.pop_back();
  return words;
}

// Help without the letters that would end or nest a shell's quoting.
std::string plain(std::string help) {
  std::erase_if(help,
                [](char letter) { return std::string_view("'`\\[]:$\"").find(letter) != std::string_view::npos; });
  return help;
}

std::string bash_case(const Command& command) {
  std::string flags = "--help";
  std::string operands;
  std::string values;
  for (const Flag& flag : command.flags) {
    if (flag.positional()) {
      operands += candidates(flag);
      continue;
    }
    flags += " " + flag.name;
    if (flag.takes == Takes::kNothing || flag.names_files()) continue;
    values += fmt::format("        {}) words='{}' ;;\n", flag.name, candidates(flag));
  }
  return fmt::format(
      "    {})\n      case $previous in\n{}        *) if [[ $current == -* ]]; then words='{}'; else words='{}'; fi "
      ";;\n      esac\n      ;;\n",
      command.name, values, flags, operands);
}

std::string zsh_argument(const Flag& flag) {
  const std::string words = candidates(flag);
  std::string action = flag.names_files() ? "_files" : " ";
  if (!words.empty()) action = "(" + words + ")";
  if (flag.positional()) return fmt::format("':{}:{}'", flag.name, action);
  const std::string value = flag.takes == Takes::kNothing ? "" : fmt::format(":{}:{}", flag.value_name, action);
  const std::string rest = fmt::format("[{}]{}", plain(flag.help), value);
  return fmt::format("'*{}{}'", flag.name, rest) + (flag.letter == 0 ? "" : fmt::format(" '-{}{}'", flag.letter, rest));
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += command.name + ' ';
    cases += bash_case(command);
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_trainer() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then words='{}--help --version'; fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _trainer trainer
)sh",
                     cases, names);
}

std::string zsh_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += fmt::format("    '{}:{}'\n", command.name, plain(command.summary));
    cases += fmt::format("  {})\n    _arguments", command.name);
    for (const Flag& flag : command.flags) cases += " \\\n      " + zsh_argument(flag);
    cases += "\n    ;;\n";
  }
  return fmt::format(R"sh(#compdef trainer
if ((CURRENT == 2)); then
  local -a names
  names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     names, cases);
}

std::string fish_completion() {
  std::string text;
  for (const Command& command : commands()) {
    text += fmt::format("complete -c trainer -n __fish_use_subcommand -f -a {} -d '{}'\n", command.name,
                        plain(command.summary));
    for (const Flag& flag : command.flags) {
      const std::string words = candidates(flag);
      if (flag.positional() && words.empty()) continue;
      text += fmt::format("complete -c trainer -n '__fish_seen_subcommand_from {}'", command.name);
      if (!flag.positional()) text += " -l " + flag.name.substr(2);
      if (flag.letter != 0) text += fmt::format(" -s {}", flag.letter);
      if (flag.takes != Takes::kNothing) text += flag.names_files() ? " -r" : " -x";
      if (!words.empty()) text += fmt::format(" -a '{}'", words);
      text += fmt::format(" -d '{}'\n", plain(flag.help));
    }
  }
  return text;
}

}  // namespace trainer
