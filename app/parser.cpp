#include "app/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>

#include "app/manual.h"
#include "app/version.h"
#include "engine/base/error.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

std::string suggestion(const std::string& word, const std::vector<std::string>& candidates, const std::string& help) {
  const std::string nearest = nearest_word(word, candidates);
  return nearest.empty() ? "see " + help : "did you mean " + nearest + "?";
}

const Command& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : commands()) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  if (name.starts_with('-'))
    fail(Fault::kUsage, "{} is not a command; name one first, as in trainer train CONFIG", name);
  fail(Fault::kUsage, "unknown command {}; {}", name, suggestion(name, names, "trainer --help"));
}

void declare(CLI::App& parser, const Flag& flag) {
  const std::string names = flag.letter == 0 ? flag.name : fmt::format("-{},{}", flag.letter, flag.name);
  if (flag.takes == Takes::kNothing) {
    parser.add_flag(names)->disable_flag_override();
  } else if (flag.takes == Takes::kFiles) {
    parser.add_option(names)->expected(1, -1)->allow_extra_args();
  } else if (flag.positional()) {
    parser.add_option(names);
  } else {
    parser.add_option(names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
}

void check_value(const Flag& flag, const std::string& value) {
  int number = -1;
  const bool whole =
      std::from_chars(value.data(), value.data() + value.size(), number).ptr == value.data() + value.size();
  if (flag.takes == Takes::kNumber && (!whole || number < 0)) {
    fail(Fault::kUsage, "{} is \"{}\"; use a whole number from 0", flag.name, value);
  }
  if (!flag.choices.empty() && std::ranges::find(flag.choices, value) == flag.choices.end()) {
    fail(Fault::kUsage, "{} is \"{}\"; use {}", flag.name, value, join_words(flag.choices, "or"));
  }
  if (flag.names_files() && value.empty()) fail(Fault::kUsage, "{} is empty; name a file", flag.name);
}

std::vector<std::string> values_of(const Flag& flag, const std::vector<std::string>& given) {
  std::vector<std::string> values;
  for (const std::string& text : given) {
    for (const std::string& value : flag.takes == Takes::kList ? split_list(text) : std::vector{text}) {
      check_value(flag, value);
      values.push_back(value);
    }
  }
  return values;
}

void refuse_extras(const Command& command, const std::vector<std::string>& extras) {
  std::vector<std::string> names;
  for (const Flag& flag : command.flags) names.push_back(flag.name);
  for (const std::string& extra : extras) {
    if (extra == "--") continue;
    if (extra.size() < 2 || !extra.starts_with('-'))
      fail(Fault::kUsage, "unexpected argument {}; use {}", extra, synopsis(command));
    const std::string name = extra.substr(0, extra.find('='));
    fail(Fault::kUsage, "trainer {} has no flag {}; {}", command.name, name,
         suggestion(name, names, "trainer " + command.name + " --help"));
  }
}

Invocation parse_flags(const Command& command, std::vector<std::string> words) {
  CLI::App parser;
  parser.allow_extras();
  for (const Flag& flag : command.flags) declare(parser, flag);
  std::ranges::reverse(words);  // CLI11 takes them from the back
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    return {nullptr, {}, command_help(command)};
  } catch (const CLI::ParseError& error) {
    fail(Fault::kUsage, "{}; see trainer {} --help", error.what(), command.name);
  }
  refuse_extras(command, parser.remaining());

  Arguments arguments;
  for (const Flag& flag : command.flags) {
    const std::vector<std::string>& given = parser.get_option(flag.name)->results();
    if (!given.empty()) arguments.values[flag.name] = values_of(flag, given);
    const bool replaced = flag.takes == Takes::kFiles && parser.count("--query") > 0;
    if (replaced && !given.empty()) fail(Fault::kUsage, "give {} or --query, not both", flag.name);
    if (given.empty() && flag.required && !replaced)
      fail(Fault::kUsage, "{} is missing; use {}", flag.name, synopsis(command));
  }
  return {&command, arguments, {}};
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> words) {
  // The flags that every command takes may also come before it.
  const auto name =
      std::ranges::find_if(words, [](const std::string& word) { return !has_word("--strict --quiet -q", word); });
  if (name == words.end()) fail(Fault::kUsage, "name a command, as in trainer train CONFIG; see trainer --help");
  if (*name == "--version") return {nullptr, {}, fmt::format("trainer {}\n", version())};
  if (has_word("help --help -h", *name)) {
    return {nullptr, {}, name + 1 == words.end() ? program_help() : command_help(find_command(name[1]))};
  }
  const Command& command = find_command(*name);
  words.erase(name);
  return parse_flags(command, std::move(words));
}

}  // namespace trainer
