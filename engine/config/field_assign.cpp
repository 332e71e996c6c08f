// From a value to a field, with every check of type and range.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/config/field.h"
#include "engine/config/paths.h"
#include "engine/config/threshold_rule.h"
#include "engine/config/words.h"
#include "engine/model/decision.h"

namespace trainer {
namespace {

constexpr std::size_t kLongestQuote = 80;

bool contains(const Range& range, double number) {
  return std::isfinite(number) && (range.low_excluded ? number > range.low : number >= range.low) &&
         (range.high_excluded ? number < range.high : number <= range.high);
}

// Bytes per unit, or 0 for what is no unit.
double unit_bytes(const std::string& unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) return 0;
  double bytes = 1;
  for (std::size_t step = 0; step <= power; ++step) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

class Setter {
 public:
  Setter(const Key& key, const Value& value) : key_(key), given_(value) {}

  template <typename T>
  void operator()(T* field) const {
    read(given_, *field);
  }

  void operator()(ThresholdRule* rule) const { *rule = read_threshold_rule(given_); }

  void operator()(Alphas alphas) const {
    constexpr std::size_t kMostQuantiles = 100;
    std::vector<double>& quantiles = alphas.params->quantiles;
    quantiles.clear();
    const Value value = parse_argument(given_);
    const bool is_list = value.kind == Value::Kind::kList || value.text.find(',') != std::string::npos;
    if (!is_list) return read(value, alphas.params->alpha);
    read(given_, quantiles);
    std::ranges::sort(quantiles);
    if (quantiles.empty() || quantiles.size() > kMostQuantiles || quantiles.front() <= 0 || quantiles.back() >= 1 ||
        std::ranges::adjacent_find(quantiles) != quantiles.end()) {
      refuse();
    }
    alphas.params->alpha = quantiles[central_quantile(quantiles)];
  }

  void operator()(Labels labels) const {
    std::vector<std::string>& more = labels.data->more_labels;
    more.clear();
    // A column's name may hold commas.
    const bool is_list = given_.kind == Value::Kind::kList ||
                         (given_.kind == Value::Kind::kArgument && parse_argument(given_).kind == Value::Kind::kList);
    if (!is_list) return read(given_, labels.data->label);
    read(given_, more);
    if (more.empty()) refuse();
    labels.data->label = more.front();
    more.erase(more.begin());
  }

  void operator()(ByteSize size) const {
    const std::string text = given_.is_number() ? to_toml(given_) : given_.text;
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    const double unit = unit_bytes(lower_case(trim(end)));
    const double bytes = count * unit;
    if (error != std::errc{} || unit == 0 || !(bytes == 0 || contains({1, 0x1p62}, bytes))) refuse();
    *size.bytes = static_cast<std::uint64_t>(bytes);
  }

  void operator()(Mode mode) const {
    std::string name;
    read(given_, name);
    const std::vector<std::string> names = choice_names(key_);
    *mode.place = static_cast<unsigned char>(std::ranges::find(names, name) - names.begin());
  }

  void operator()(ClassWeights weights) const {
    const Value value = parse_argument(given_);
    weights.params->class_weight.clear();
    weights.params->balanced_class_weight = value.is_text() && value.text == "balanced";
    if (weights.params->balanced_class_weight) return;
    if (value.kind != Value::Kind::kTable) refuse();
    for (const Value& item : value.items) read(item, weights.params->class_weight.emplace_back(item.name, 0).second);
  }

 private:
  [[noreturn]] void refuse() const {
    std::string found = to_toml(parse_argument(given_));
    if (found.size() > kLongestQuote)
      found = found.substr(0, found.rfind(' ', kLongestQuote)).substr(0, kLongestQuote) + " ..";
    const bool quoted_number = given_.kind == Value::Kind::kText && !parse_text(given_).is_text();
    fail(Fault::kUsage, "{}: {} is {}; use {}{}", given_.origin, given_.name, found, accepted_values(key_),
         quoted_number ? ", without quotes" : "");
  }

  // Text as the TOML value that it spells.
  static Value parse_text(Value value) {
    if (value.kind == Value::Kind::kText) value.kind = Value::Kind::kArgument;
    return parse_argument(value);
  }

  void read(const Value& source, bool& field) const {
    const Value value = parse_argument(source);
    const std::string word = value.kind == Value::Kind::kArgument ? lower_case(value.text) : to_toml(value);
    if (!has_word("true false 1 0", word)) refuse();
    field = word == "true" || word == "1";
  }

  void read(const Value& source, double& field) const {
    const Value value = parse_argument(source);
    if (!value.is_number() || !contains(key_.range, value.real)) refuse();
    field = value.real;
  }

  void read(const Value& source, std::int64_t& field) const {
    const Value value = parse_argument(source);
    double number = 0;
    read(value, number);
    if (value.kind == Value::Kind::kReal && (number != std::floor(number) || std::abs(number) > 0x1p53)) refuse();
    field = value.kind == Value::Kind::kWhole ? value.whole : static_cast<std::int64_t>(number);
  }

  void read(const Value& source, int& field) const {
    std::int64_t whole = 0;
    read(source, whole);
    if (!std::in_range<int>(whole)) {
      fail(Fault::kUsage, "{}: {} is {}; use a whole number of size at most {}", given_.origin, given_.name, whole,
           std::numeric_limits<int>::max());
    }
    field = static_cast<int>(whole);
  }

  void read(const Value& source, std::string& field) const {
    // An argument stays as typed, unless it is in TOML's own quotes.
    const Value value = source.text.starts_with('"') || source.text.starts_with('\'') ? parse_argument(source) : source;
    if (value.kind == Value::Kind::kList || value.kind == Value::Kind::kTable) refuse();
    field = value.is_text() ? value.text : to_toml(value);
    if (field.find('\0') != std::string::npos) refuse();
    if (key_.role == KeyRole::kColumn && value.kind == Value::Kind::kWhole) field = "#" + field;
    if (!key_.choices.empty()) field = choose(lower_case(field));
    if (!is_path(key_.role)) return;
    if (!value.is_text() || (field.empty() && key_.role == KeyRole::kInputPattern)) refuse();
    if (key_.role == KeyRole::kInputPath) field = resolve_path(value.folder, field);
    if (key_.role == KeyRole::kInputPattern) field = resolve_pattern(value.folder, field);
  }

  [[nodiscard]] std::string choose(const std::string& word) const {
    for (const std::string& choice : split(key_.choices, ' ')) {
      const std::vector<std::string> spellings = split(choice, '=');
      if (std::ranges::find(spellings, word) != spellings.end()) return spellings[0];
    }
    refuse();
  }

  template <typename T>
  void read(const Value& source, std::optional<T>& field) const {
    read(source, field.emplace());
  }

  // A single value stands for a list of one. Text is split at commas if `comma_list` is set or it is an argument.
  [[nodiscard]] std::vector<Value> items_of(const Value& source, bool comma_list) const {
    const Value value = source.text.starts_with('[') ? parse_argument(source) : source;
    if (value.kind == Value::Kind::kList) return value.items;
    const bool argument = value.kind == Value::Kind::kArgument;
    if (!(argument && !is_path(key_.role)) && !(comma_list && value.is_text())) return {value};
    const bool bracketed = value.text.starts_with('[') || value.text.starts_with('(');
    const bool closed = bracketed && (value.text.ends_with(']') || value.text.ends_with(')'));
    std::vector<Value> items;
    for (std::string& part : split_list(closed ? value.text.substr(1, value.text.size() - 2) : value.text)) {
      items.push_back({.kind = Value::Kind::kArgument, .text = std::move(part), .folder = value.folder});
    }
    return items;
  }

  template <typename T>
  void read(const Value& source, std::vector<T>& field) const {
    field.clear();
    for (const Value& item : items_of(source, std::is_arithmetic_v<T> || key_.role == KeyRole::kCommaList)) {
      read(item, field.emplace_back());
    }
  }

  void read(const Value& source, TableSpec& field) const {
    field = {};
    const Value value = source.text.starts_with('{') ? parse_argument(source) : source;
    if (value.kind != Value::Kind::kTable) return read(source, field.paths);
    const Value* const query = value.find("query");
    const Value* const folder = value.find("folder");
    if (query == nullptr || !query->is_text() || query->text.empty() || query->text.find('\0') != std::string::npos ||
        value.items.size() != (folder == nullptr ? 1 : 2) || (folder != nullptr && !folder->is_text())) {
      refuse();
    }
    field.query = query->text;
    field.folder = folder == nullptr ? query->folder : resolve_path(folder->folder, folder->text);
  }

  void read(const Value& source, std::vector<NamedTable>& field) const {
    const Value value = source.text.starts_with('{') ? parse_argument(source) : source;
    const std::vector<Value> sets = value.kind == Value::Kind::kTable && value.find("query") == nullptr
                                        ? value.items
                                        : std::vector{named(std::string(key_.name), value)};
    field.clear();
    for (const Value& set : sets) {
      read(set, field.emplace_back(NamedTable{set.name, {}}).table);
      if (set.name.empty() || field.back().table.empty()) refuse();
    }
  }

  void read(const Value& source, Monotone& field) const {
    const Value value = parse_argument(source);
    const bool by_name = value.kind == Value::Kind::kTable;
    field.clear();
    for (const Value& item : by_name ? value.items : items_of(value, true)) {
      if (by_name && item.name.empty()) refuse();
      read(item, field.emplace_back(by_name ? item.name : "", 0).second);
    }
  }

  void read(const Value& source, TargetStatistics& field) const {
    const Value value = parse_argument(source);
    field = {TargetStatistics::Choice::kListed};
    if (value.kind == Value::Kind::kTruth || (value.is_text() && value.text == "auto")) {
      field.choice =
          value.is_text() || value.whole != 0 ? TargetStatistics::Choice::kAuto : TargetStatistics::Choice::kOff;
    } else if (value.kind != Value::Kind::kList) {
      std::vector<std::string> columns;
      read(source, columns);
      for (const std::string& column : columns) field.keys.push_back({column});
    }
    for (const Value& item : value.items) {
      std::vector<std::string>& keys = field.keys.emplace_back();
      for (const Value& name : item.kind == Value::Kind::kList ? item.items : std::vector{item})
        read(name, keys.emplace_back());
      if (keys.empty() || keys.size() > 3) refuse();
    }
  }

  void read(const Value& source, Interactions& field) const {
    Value value = parse_text(source);
    // LightGBM's own spelling has no outer brackets: "[0,1],[2,3]".
    if (value.is_text() || (source.is_text() && !value.items.empty() && value.items[0].kind != Value::Kind::kList)) {
      value = parse_text(text_value("[" + source.text + "]"));
    }
    if (value.kind != Value::Kind::kList) refuse();
    field.clear();
    for (const Value& group : value.items) {
      if (group.kind != Value::Kind::kList || group.items.empty()) refuse();
      read(group, field.emplace_back());
    }
  }

  const Key& key_;
  const Value& given_;
};

}  // namespace

void assign(const Key& key, const Value& value) { std::visit(Setter(key, value), key.field); }

}  // namespace trainer
