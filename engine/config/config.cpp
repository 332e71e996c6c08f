#include "engine/config/config.h"

#include <algorithm>

#include "engine/base/log.h"
#include "engine/config/checks.h"
#include "engine/config/document.h"
#include "engine/config/field.h"
#include "engine/config/foreign.h"
#include "engine/config/paths.h"
#include "engine/config/presets.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

using Origins = decltype(Config::origins);

void expect_table(const Value& value, std::string_view form) {
  if (value.kind != Value::Kind::kTable) fail(Fault::kUsage, "{}: expected a table here; write {}", value.origin, form);
}

// Notes the origin, and refuses a key that is given twice under different names. The command line may repeat one.
void note(Origins& origins, std::string_view section, const Key& key, const Value& setting) {
  const auto [entry, added] = origins.try_emplace(fmt::format("{}.{}", section, key.name), setting.origin);
  if (!added && setting.origin != "--set") {
    fail(Fault::kUsage, "{}: {} sets {}, which is already set at {}; keep one", setting.origin, setting.name, key.name,
         entry->second);
  }
  entry->second = setting.origin;
}

void read_setting(const Section& section, const Value& setting, Origins& origins) {
  const Key* key = section.find(setting.name);
  if (key == nullptr) refuse_unknown_key(setting, section.name);
  note(origins, section.name, *key, setting);
  assign(*key, setting);
}

// Returns whether all were sound.
bool read_each(const Value& table, Faults& faults, const std::function<void(const Value&)>& read) {
  bool sound = true;
  for (const Value& setting : table.items) sound &= faults.attempt([&] { read(setting); });
  return sound;
}

void read_train(const Value& table, Config& config, Faults& faults) {
  const Section train = train_section(config.train);
  const Section device = device_section(config.device);
  read_each(table, faults, [&](const Value& setting) {
    // LightGBM keeps num_threads among its other parameters.
    if (has_word(device.find("threads")->aliases, setting.name)) {
      read_setting(device, setting, config.origins);
    } else if (train.find(setting.name) != nullptr || !handle_foreign(setting)) {
      read_setting(train, setting, config.origins);
    }
  });
}

void resolve_outputs(const Value* table, const std::string& folder, Config& config) {
  const Section section = output_section(config.output);
  for (const Key& key : section.keys) {
    if (key.role != KeyRole::kOutputPath) continue;
    const Value* setting = table == nullptr ? nullptr : table->find(key.name);
    const std::string& own_folder = setting == nullptr ? folder : setting->folder;
    std::string& path = *std::get<std::string*>(key.field);
    path = resolve_path(config.output.dir.empty() ? own_folder : config.output.dir, path);
  }
}

void read_gates(const Value& list, Config& config, Faults& faults) {
  for (const Value& table : list.kind == Value::Kind::kList ? list.items : std::vector{list}) {
    if (table.kind == Value::Kind::kUnset) continue;  // removed by --unset
    expect_table(table, "each gate under [[gates]]");
    Gate gate;
    gate.origin = table.origin;
    Origins origins;
    const auto read = [&](const Value& setting) { read_setting(gate_section(gate), setting, origins); };
    if (read_each(table, faults, read)) config.gates.push_back(gate);
  }
}

void read_interval(const Key& key, const Value& table, SearchRange& range) {
  range.whole = std::holds_alternative<int*>(key.field) || std::holds_alternative<std::int64_t*>(key.field);
  const Section bounds{"search", "", {{"min", &range.min, ""}, {"max", &range.max, ""}, {"log", &range.log, ""}}};
  for (const Value& item : table.items) {
    const Key* bound = bounds.find(item.name);
    if (bound == nullptr)
      fail(Fault::kUsage, "{}: a range has min, max and log, not {}", item.origin, toml_key(item.name));
    assign(*bound, item);
    if (item.name != "log") assign(key, named(table.name + "." + item.name, item));
  }
  if (!current_value(key).is_number() || table.find("min") == nullptr || table.find("max") == nullptr ||
      range.min > range.max || (range.log && range.min <= 0)) {
    fail(Fault::kUsage, "{}: {} needs a list of choices, or numbers min and max in that order, above 0 under log",
         table.origin, table.name);
  }
}

// `key` is bound to scratch parameters, so assigning to it only checks a value.
SearchRange read_range(const Key& key, const Value& setting) {
  SearchRange range{.key = std::string(key.name), .choices = {}};
  const Value value = parse_argument(setting);
  if (value.kind == Value::Kind::kTable) {
    read_interval(key, value, range);
    return range;
  }
  if (value.items.empty()) {
    fail(Fault::kUsage, "{}: {} in [search] is {}; use a list of choices, or {{min = .., max = ..}}", value.origin,
         value.name, to_toml(value));
  }
  for (const Value& choice : value.items) {
    assign(key, named(value.name, choice));
    range.choices.push_back(to_toml(current_value(key)));
  }
  return range;
}

void read_search(const Value& table, Config& config, Faults& faults) {
  const Section search = search_section(config.search);
  TrainParams scratch;
  const Section train = train_section(scratch);
  read_each(table, faults, [&](const Value& setting) {
    const Key* key = train.find(setting.name);
    if (key == nullptr || search.find(setting.name) != nullptr) return read_setting(search, setting, config.origins);
    note(config.origins, search.name, *key, setting);
    config.search.ranges.push_back(read_range(*key, setting));
  });
  std::ranges::sort(config.search.ranges, {}, &SearchRange::key);
}

void read_section(const Value& table, Config& config, Faults& faults) {
  if (table.name == "gates") return read_gates(table, config, faults);
  const std::vector<Section> sections = plain_sections(config);
  const auto section = std::ranges::find(sections, table.name, &Section::name);
  if (section == sections.end() && table.name != "search") refuse_unknown_key(table, "");
  expect_table(table, fmt::format("keys under [{}]", table.name == "train" && table.is_text() ? "data" : table.name));
  if (table.name == "search") return read_search(table, config, faults);
  if (table.name == "train") return read_train(table, config, faults);
  read_each(table, faults, [&](const Value& setting) { read_setting(*section, setting, config.origins); });
}

void make_relative(Value& value, const std::string& folder) {
  if (value.is_text() && value.name != "query") value.text = relative_path(folder, value.text);
  for (Value& item : value.items) make_relative(item, folder);
}

std::string write_setting(const Key& key, const Config& config, const std::string& folder) {
  Value value = current_value(key);
  if (is_path(key.role)) {
    const bool in_dir = key.role == KeyRole::kOutputPath && !config.output.dir.empty();
    make_relative(value, in_dir ? config.output.dir : folder);
  }
  return value.kind == Value::Kind::kUnset ? "" : fmt::format("{} = {}\n", key.name, to_toml(value));
}

std::string write_gate(Gate gate, const Config& config, const std::string& folder) {
  Gate blank;
  std::string text = "[[gates]]\n";
  for (const Key& key : gate_section(gate).keys) {
    if (to_toml(current_value(key)) == to_toml(current_value(*gate_section(blank).find(key.name)))) continue;
    text += write_setting(key, config, folder);
  }
  return text;
}

}  // namespace

Config read_config(const std::string& path, const Overrides& overrides) {
  return config_of(path.empty() ? Value{.kind = Value::Kind::kTable} : read_toml(path), path, overrides);
}

Config config_of(Value document, const std::string& path, const Overrides& overrides) {
  Faults faults;
  apply_overrides(document, overrides, faults);
  Config config;
  config.path = path;
  read_each(document, faults, [&](const Value& table) { read_section(table, config, faults); });
  resolve_outputs(document.find("output"), document.folder, config);
  const Value* train = document.find("train");
  check_config(config, faults);
  if (train != nullptr) faults.attempt([&] { warn_of_xgboost_alpha(*train); });
  explain_leaf_cap(config, train != nullptr && has_xgboost_names(*train), faults);
  faults.throw_if_any();
  return config;
}

void set_key(Config& config, std::string_view key, std::string_view value) {
  Value document{.kind = Value::Kind::kTable};
  Faults faults;
  apply_overrides(document, {.set = {fmt::format("{}={}", key, value)}, .unset = {}}, faults);
  faults.throw_if_any();
  read_section(document.items[0], config, faults);
  faults.throw_if_any();
  settle_boosting(config);
  settle_preset(config);
}

std::string write_config(const Config& config, const std::string& folder) {
  Config copy = config;
  std::string text;
  const auto add = [&](const std::string& block) { text += (text.empty() ? "" : "\n") + block; };
  for (const Section& section : plain_sections(copy)) {
    std::string lines;
    for (const Key& key : section.keys) {
      if (config.has(fmt::format("{}.{}", section.name, key.name))) lines += write_setting(key, config, folder);
    }
    if (!lines.empty()) add(fmt::format("[{}]\n{}", section.name, lines));
  }
  for (const Gate& gate : config.gates) add(write_gate(gate, config, folder));
  return text;
}

std::vector<Setting> model_settings(const TrainParams& params) {
  TrainParams copy = params;
  std::vector<Setting> settings;
  for (const Key& key : train_section(copy).keys) {
    const Value value = current_value(key);
    if (key.shapes_model && value.kind != Value::Kind::kUnset)
      settings.push_back({std::string(key.name), to_json(value)});
  }
  return settings;
}

}  // namespace trainer
