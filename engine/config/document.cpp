#include "engine/config/document.h"

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"
#include "engine/config/foreign.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

const Key* find_key(std::string_view section_name, std::string_view name) {
  const Section* section = find_section(section_name);
  if (section == nullptr) return nullptr;
  const Key* key = section->find(name);
  return key == nullptr && section_name == "search" ? find_key("train", name) : key;
}

std::string heading(std::string_view section) { return find_section(section)->heading(); }

std::vector<std::string> spellings_in(std::string_view section) {
  std::vector<std::string> names;
  for (const Key& key : find_section(section)->keys) names.emplace_back(key.name);
  for (const Key& key : find_section(section)->keys) {
    for (const std::string& alias : split(key.aliases, ' ')) names.push_back(alias);
  }
  if (section == "search") {
    for (const std::string& name : spellings_in("train")) names.push_back(name);
  }
  return names;
}

// The entry of `table` with this name, which is added as an empty table if it is absent.
Value& entry(Value& table, const std::string& name, const std::string& origin) {
  const auto found = std::ranges::find(table.items, name, &Value::name);
  if (found != table.items.end()) return *found;
  return table.items.emplace_back(Value{.kind = Value::Kind::kTable, .name = name, .origin = origin});
}

// "train.num_leaves", "data.valid.holdout" or "gates.0.min".
struct Address {
  Value* table = nullptr;
  std::string section;
  std::string key;
  std::string member;

  [[nodiscard]] bool names(const Value& setting) const {
    const Key* known = find_key(section, key);
    return setting.name == key || (known != nullptr && known == find_key(section, setting.name));
  }
};

std::string take_word(std::string_view& text) {
  const std::size_t end = std::min(text.find('.'), text.size());
  std::string word(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return word;
}

// One past the last gate adds a gate.
Value& gate_at(Value& gates, const std::string& number, const std::string& origin) {
  if (gates.kind != Value::Kind::kList) {
    gates = {
        .kind = Value::Kind::kList, .items = gates.items.empty() ? gates.items : std::vector{gates}, .name = "gates"};
  }
  std::size_t place = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), place);
  if (error != std::errc{} || *end != '\0' || place > gates.items.size()) {
    fail(Fault::kUsage, "{}: there is no gate {}; the config has {}, and the first one's min is gates.0.min", origin,
         number, gates.items.size());
  }
  if (place == gates.items.size()) gates.items.push_back({.kind = Value::Kind::kTable, .origin = origin});
  return gates.items[place];
}

Address locate(Value& document, std::string_view dotted, const std::string& origin) {
  Address address;
  address.section = take_word(dotted);
  if (find_section(address.section) == nullptr) {
    if (const Key* key = find_key("train", address.section); key != nullptr && dotted.empty()) {
      fail(Fault::kUsage, "{}: {} needs its section; write train.{}", origin, address.section, address.section);
    }
    refuse_unknown_key({.name = address.section, .origin = origin}, "");
  }
  address.table = &entry(document, address.section, origin);
  if (address.section == "gates") address.table = &gate_at(*address.table, take_word(dotted), origin);
  address.key = take_word(dotted);
  address.member = dotted;
  return address;
}

void unset(Value& document, const std::string& dotted) {
  if (find_section(dotted) != nullptr) {
    std::erase_if(document.items, [&](const Value& section) { return section.name == dotted; });
    return;
  }
  const Address address = locate(document, dotted, "--unset");
  std::vector<Value>& settings = address.table->items;
  const auto found = std::ranges::find_if(settings, [&](const Value& setting) { return address.names(setting); });
  if (address.key.empty()) {
    settings.clear();  // a whole gate; it keeps its place so that later numbers hold
    address.table->kind = Value::Kind::kUnset;
  } else if (found == settings.end()) {
    if (find_key(address.section, address.key) != nullptr) return;
    refuse_unknown_key({.name = address.key, .origin = "--unset"}, address.section);
  } else if (address.member.empty()) {
    settings.erase(found);
  } else if (std::erase_if(found->items, [&](const Value& item) { return item.name == address.member; }) == 0) {
    fail(Fault::kUsage, "--unset: {}.{} has no entry {}", address.section, address.key, address.member);
  }
}

void set(Value& document, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) fail(Fault::kUsage, "--set {} has no value; write section.key=value", assignment);
  const std::string dotted(trim(std::string_view(assignment).substr(0, equals)));
  Value value{.kind = Value::Kind::kArgument, .text = assignment.substr(equals + 1), .origin = "--set"};
  if (dotted == "gates") {
    entry(document, dotted, "--set") = named(dotted, parse_argument(value));
    return;
  }
  const Address address = locate(document, dotted, "--set");
  if (address.key.empty()) fail(Fault::kUsage, "--set {} names no key; write {}.key=value", assignment, dotted);
  std::vector<Value>& settings = address.table->items;
  const auto found = std::ranges::find_if(settings, [&](const Value& setting) { return address.names(setting); });
  if (!address.member.empty()) {
    Value table{.kind = Value::Kind::kTable, .origin = "--set"};
    if (found != settings.end() && found->kind == Value::Kind::kTable) table = *found;
    // A lone path or query is the set named after its key, unless a query replaces it.
    if (found != settings.end() && address.section == "data" && address.member != "folder") {
      if (address.member == "query") {
        table.items.clear();
      } else if (found->kind != Value::Kind::kTable || found->find("query") != nullptr) {
        table.items = {*found};
      }
    }
    entry(table, address.member, "--set") = named(address.member, value);
    value = table;
  }
  if (found != settings.end()) settings.erase(found);
  settings.push_back(named(address.key, value));
}

}  // namespace

void apply_overrides(Value& document, const Overrides& overrides, Faults& faults) {
  for (const std::string& key : overrides.unset) faults.attempt([&] { unset(document, key); });
  for (const std::string& assignment : overrides.set) faults.attempt([&] { set(document, assignment); });
}

void refuse_unknown_key(const Value& setting, std::string_view section) {
  const std::string name = toml_key(setting.name);
  const bool is_table = setting.kind == Value::Kind::kTable || setting.kind == Value::Kind::kUnset;
  for (const Section& other : default_sections()) {
    if (other.find(setting.name) == nullptr || (section.empty() && is_table)) continue;
    fail(Fault::kUsage, "{}: {} belongs in {}{}", setting.origin, name, heading(other.name),
         section.empty() ? "" : ", not in " + heading(section));
  }
  if (section.empty()) {
    std::vector<std::string> names;
    for (const Section& other : default_sections()) names.emplace_back(other.name);
    const std::string nearest = nearest_word(setting.name, names);
    fail(Fault::kUsage, "{}: unknown section {}; {}", setting.origin, name,
         nearest.empty() ? "use " + join_words(names, "or") : "did you mean " + heading(nearest) + "?");
  }
  if (const CatboostKey* theirs = find_catboost_key(setting.name); theirs != nullptr && section == "train") {
    fail(Fault::kUsage, "{}: {} is CatBoost's; {}. trainer init --from FILE converts a whole set", setting.origin, name,
         theirs->ours.empty() ? std::string(theirs->advice) : fmt::format("use {}", theirs->ours));
  }
  const std::string nearest = nearest_word(setting.name, spellings_in(section));
  const std::string advice = nearest.empty() ? "trainer generate reference lists the keys"
                                             : fmt::format("did you mean {}?", find_key(section, nearest)->name);
  fail(Fault::kUsage, "{}: unknown key {} in {}; {}", setting.origin, name, heading(section), advice);
}

}  // namespace trainer
