#include "engine/config/reference.h"

#include <fmt/core.h>

#include <array>
#include "engine/config/field.h"
#include "engine/config/foreign.h"
#include "engine/config/words.h"
#include "engine/objective/metrics/metric.h"

namespace trainer {
namespace {

constexpr std::string_view kIntroduction =
    R"(<!-- Made by `trainer generate reference` from the tables in engine/config. -->

# Configuration

A config is a TOML file, and this one is complete:

```toml
[data]
train = "train.csv"
label = "income"
```

`trainer init DATA --label COL` drafts a longer one, and `configs/` has an example per task. Paths are relative to the
file. Every fault is listed at once, and an unknown key comes with the nearest one. A setting that would have no effect gets a warning
that says what it needs, and `--strict` makes every warning an error. For completion in an editor, save the JSON Schema
that `trainer generate schema` prints.

## On the command line

| Argument | Does |
|---|---|
| `--set train.num_leaves=63` | Sets a key, under any of its names. The value is read as the key's type, so text needs no quotes |
| `--set data.ignore=id,note` | Sets a list. TOML works too: `'data.ignore=["id", "fee, EUR"]'` |
| `--set data.valid.june=june.csv` | Sets one entry of a table. Paths here are relative to the working directory |
| `--set gates.0.min=0.9` | Changes the first gate; the number after the last adds a gate |
| `--unset data.valid`, `--unset gates` | Removes a key, an entry, a gate or a section. Applied before every `--set` |
| `--backend`, `--device`, `--threads` | Override `device.backend`, `device.index` and `device.threads` |
)";

std::string code_list(std::string_view words) {
  std::string text;
  for (const std::string& word : split(words, ' ')) text += (text.empty() ? "`" : ", `") + word + '`';
  return text;
}

std::string default_of(const Key& key) {
  const Value value = current_value(key);
  const std::string text = to_toml(value);
  return value.kind == Value::Kind::kUnset || has_word("\"\" [] {}", text) ? "" : '`' + text + '`';
}

std::string section_table(const Section& section) {
  std::string text = fmt::format("\n## `{}`\n\n{}\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n",
                                 section.heading(), section.help);
  for (const Key& key : section.keys) {
    text += fmt::format("| `{}` | {} | {} | {}{} |\n", key.name, default_of(key), accepted_values(key), key.help,
                        key.aliases.empty() ? "" : " Aliases: " + code_list(key.aliases) + ".");
  }
  return text;
}

std::string objective_table() {
  std::string text = "\n## Objectives\n\n| Objective | Its own metric | Reads | Aliases |\n|---|---|---|---|\n";
  for (const Objective& objective : objectives()) {
    text += fmt::format("| `{}` | `{}` | {} | {} |\n", objective.name, objective.metric,
                        code_list(objective.parameters), code_list(objective.aliases));
  }
  return text;
}

std::string metric_table() {
  std::string text = "\n## Metrics\n\n| Metric | Better | Reads | Aliases |\n|---|---|---|---|\n";
  for (const MetricType& type : metric_types()) {
    constexpr std::array kBetter = {"lower", "higher", "nearer 0"};
    text += fmt::format(
        "| `{}{}` | {} | {} | {} |\n", type.name, type.name.find('@') == std::string::npos ? "" : "=SHARE",
        kBetter[static_cast<std::size_t>(type.better)], code_list(type.parameters), code_list(type.aliases));
  }
  return text;
}

std::string foreign_table() {
  std::string text =
      "\n## Parameters of LightGBM and XGBoost that `[train]` lacks\n\n"
      "None is ignored in silence.\n\n| Names | Treatment | Note |\n|---|---|---|\n";
  for (const ForeignKey& key : foreign_keys()) {
    std::string treatment = key.accepted.empty() ? "refused" : fmt::format("refused unless `{}`", key.accepted);
    if (key.accepted == ForeignKey::kAnyValue) treatment = "a warning";
    text += fmt::format("| {} | {} | {} |\n", code_list(key.names), treatment, key.advice);
  }
  return text;
}

}  // namespace

std::string config_reference() {
  std::string text(kIntroduction);
  for (const Section& section : default_sections()) text += section_table(section);
  return text + objective_table() + metric_table() + foreign_table() +
         fmt::format(
             "\n## Limits\n\nA config may hold {} MiB and nest {} deep. It is UTF-8, or UTF-16 with a byte-order mark, "
             "with any line\n"
             "ending.\n",
             kMaxConfigBytes >> 20, kMaxConfigNesting);
}

}  // namespace trainer
