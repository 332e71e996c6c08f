// The table of keys as a JSON Schema.
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/config/field.h"
#include "engine/config/foreign.h"
#include "engine/config/reference.h"
#include "engine/config/threshold_rule.h"
#include "engine/config/words.h"
#include "engine/objective/objective.h"

namespace trainer {
namespace {

using Json = nlohmann::ordered_json;

Json entry(const char* name, Json value) {
  Json object;
  object[name] = std::move(value);
  return object;
}

Json of_type(const char* type) { return entry("type", type); }

Json any_of(const std::vector<Json>& forms) { return entry("anyOf", forms); }

Json list_of(Json item) {
  Json schema = of_type("array");
  schema["items"] = std::move(item);
  return schema;
}

Json table_of(Json item) {
  Json schema = of_type("object");
  schema["additionalProperties"] = std::move(item);
  return schema;
}

Json record_of(Json properties) {
  Json schema = table_of(false);
  schema["properties"] = std::move(properties);
  return schema;
}

struct TypeSchema {
  const Key& key;

  [[nodiscard]] Json number(const char* type) const {
    Json schema = of_type(type);
    if (std::isfinite(key.range.low)) schema[key.range.low_excluded ? "exclusiveMinimum" : "minimum"] = key.range.low;
    if (std::isfinite(key.range.high))
      schema[key.range.high_excluded ? "exclusiveMaximum" : "maximum"] = key.range.high;
    return schema;
  }

  [[nodiscard]] Json text() const {
    std::vector<std::string> choices;
    for (const std::string& choice : split(key.choices, ' ')) {
      for (const std::string& spelling : split(choice, '=')) choices.push_back(spelling);
    }
    if (key.name == "objective") {
      for (const Objective& objective : objectives()) {
        choices.emplace_back(objective.name);
        for (const std::string& alias : split(objective.aliases, ' ')) choices.push_back(alias);
      }
    }
    if (!choices.empty()) return entry("enum", choices);
    return is_path(key.role) ? of_type("string") : any_of({of_type("string"), of_type("number"), of_type("boolean")});
  }

  Json operator()(bool* /*field*/) const { return of_type("boolean"); }
  Json operator()(int* /*field*/) const { return number("integer"); }
  Json operator()(std::int64_t* /*field*/) const { return number("integer"); }
  Json operator()(double* /*field*/) const { return number("number"); }
  Json operator()(std::string* /*field*/) const { return text(); }
  Json operator()(Mode /*field*/) const { return text(); }
  template <typename T>
  Json operator()(std::optional<T>* /*field*/) const {
    return (*this)(static_cast<T*>(nullptr));
  }
  template <typename T>
  Json operator()(std::vector<T>* /*field*/) const {
    const Json item = (*this)(static_cast<T*>(nullptr));
    return any_of({item, list_of(item)});
  }
  Json operator()(TableSpec* /*field*/) const {
    Json query = of_type("object");
    query["properties"] = {{"query", of_type("string")}, {"folder", of_type("string")}};
    query["required"] = {"query"};
    query["additionalProperties"] = false;
    return any_of({(*this)(static_cast<Paths*>(nullptr)), query});
  }
  Json operator()(std::vector<NamedTable>* /*field*/) const {
    const Json paths = (*this)(static_cast<TableSpec*>(nullptr));
    return any_of({paths, table_of(paths)});
  }
  Json operator()(Monotone* /*field*/) const {
    return any_of({table_of(number("integer")), list_of(number("integer")), of_type("string")});
  }
  Json operator()(TargetStatistics* /*field*/) const {
    return any_of({of_type("string"), of_type("boolean"), list_of(any_of({text(), list_of(text())}))});
  }
  Json operator()(Interactions* /*field*/) const { return any_of({list_of(list_of(text())), of_type("string")}); }
  Json operator()(ThresholdRule* field) const {
    Json rules;
    for (const Key& rule : threshold_section(*field).keys) {
      rules[std::string(rule.name)] =
          rule.choices.empty() ? TypeSchema{rule}.number("number") : TypeSchema{rule}.text();
    }
    return any_of({number("number"), record_of(rules)});
  }
  Json operator()(Alphas /*field*/) const { return (*this)(static_cast<std::vector<double>*>(nullptr)); }
  Json operator()(Labels /*field*/) const { return (*this)(static_cast<std::vector<std::string>*>(nullptr)); }
  Json operator()(ByteSize /*field*/) const { return any_of({of_type("string"), of_type("integer")}); }
  Json operator()(ClassWeights /*field*/) const {
    return any_of({entry("const", "balanced"), table_of(number("number"))});
  }
};

Json key_schema(const Key& key) {
  Json schema = std::visit(TypeSchema{key}, key.field);
  schema["description"] = key.help;
  const Json fallback = Json::parse(to_json(current_value(key)));
  if (!fallback.empty() && fallback != "") schema["default"] = fallback;
  return schema;
}

void add_key(Json& properties, const Key& key, const Json& schema) {
  properties[std::string(key.name)] = schema;
  for (const std::string& alias : split(key.aliases, ' ')) properties[alias] = schema;
}

void add_tolerated_keys(Json& properties, const Json& threads) {
  for (const ForeignKey& key : foreign_keys()) {
    if (key.accepted.empty()) continue;
    Json schema = entry("description", key.advice);
    if (key.accepted != ForeignKey::kAnyValue) schema["const"] = Json::parse(key.accepted);
    for (const std::string& name : split(key.names, ' ')) properties[name] = schema;
  }
  for (const std::string& alias : split(find_section("device")->find("threads")->aliases, ' '))
    properties[alias] = threads;
}

void add_search_ranges(Json& properties) {
  for (const Key& key : find_section("train")->keys) {
    if (properties.contains(key.name)) continue;
    const Json value = std::visit(TypeSchema{key}, key.field);
    Json bounds = entry("min", value);
    bounds["max"] = value;
    bounds["log"] = of_type("boolean");
    add_key(properties, key, any_of({list_of(value), record_of(bounds)}));
  }
}

Json section_schema(const Section& section) {
  Json properties;
  for (const Key& key : section.keys) add_key(properties, key, key_schema(key));
  if (section.name == "train") add_tolerated_keys(properties, key_schema(*find_section("device")->find("threads")));
  if (section.name == "search") add_search_ranges(properties);
  Json schema = record_of(properties);
  schema["description"] = section.help;
  if (section.name != "gates") return schema;
  schema["required"].push_back("metric");
  return list_of(schema);
}

}  // namespace

std::string config_schema() {
  Json sections;
  for (const Section& section : default_sections()) sections[std::string(section.name)] = section_schema(section);
  Json schema = entry("$schema", "http://json-schema.org/draft-07/schema#");
  schema["title"] = "A config for trainer";
  schema.update(record_of(sections));
  return schema.dump(1) + '\n';
}

}  // namespace trainer
