#include "engine/config/draft.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/config/document.h"
#include "engine/config/value.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

constexpr std::size_t kMostClassCodes = 20;  // more distinct whole numbers are taken for a quantity
constexpr std::size_t kFewestRowsToSplit = 100;
constexpr std::size_t kMostColumnsListed = 100;
constexpr std::size_t kLongestExample = 30;

// Escaped, so that no name or cell can end a comment or a string.
std::string quote(const std::string& text) { return to_toml(text_value(text)); }

std::string setting(std::string_view key, const std::string& value, std::string_view comment = {}) {
  const std::string line = fmt::format("{} = {}", key, value);
  return comment.empty() ? line + '\n' : fmt::format("{:<28}  # {}\n", line, comment);
}

const ColumnSurvey& find_column(const Survey& survey, const std::string& name, const DraftRequest& request) {
  std::vector<std::string> names;
  for (const ColumnSurvey& column : survey.columns) names.push_back(column.name);
  if (const auto exact = std::ranges::find(names, name); exact != names.end())
    return survey.columns[exact - names.begin()];
  for (std::size_t place = 0; place < names.size(); ++place) {
    const std::string number = std::to_string(place + 1);
    if (folded_name(names[place]) == folded_name(name) || name == "#" + number || name == number)
      return survey.columns[place];
  }
  const std::string nearest = nearest_word(name, names);
  fail(Fault::kData, "{} has no column {}; {}{}",
       request.table.paths.empty() ? "the query" : request.table.paths.front(), quote(name),
       nearest.empty() ? "its columns are " + quoted_list(names) : "did you mean " + quote(nearest) + "?", survey.hint);
}

struct Plan {
  std::string objective;
  std::string metrics;  // the first steers early stopping
  std::string reason;
  std::string gate = "max = ..";
};

// Counts rise to one peak and fall from it; the codes of classes come in no such order. A few must also thin out.
bool looks_like_counts(const ColumnSurvey& label) {
  constexpr std::size_t kMostDigits = 10;
  const auto& frequencies = label.frequencies;
  if (frequencies.size() < 5 || frequencies.front().first.starts_with('-')) return false;
  const auto peak = std::ranges::max_element(frequencies, {}, [](const auto& entry) { return entry.second; });
  const bool is_long =
      frequencies.size() > kMostDigits && !has_word("class label category type topic code", lower_case(label.name));
  if (!is_long && frequencies.back().second * 4 > peak->second) return false;
  // A cap gathers the tail in the last.
  const auto end = frequencies.end() - 1;
  // Zeros may have a peak of their own.
  const auto first = frequencies.begin() + (frequencies.front().first == "0" ? 1 : 0);
  const auto top = std::max_element(first, end, [](const auto& a, const auto& b) { return a.second < b.second; });
  for (auto at = first; at + 1 != end; ++at) {
    const auto nearer = static_cast<double>(at < top ? (at + 1)->second : at->second);
    const auto further = static_cast<double>(at < top ? at->second : (at + 1)->second);
    if (further - nearer > 3 * std::sqrt(further + nearer)) return false;
  }
  return true;
}

// Of two classes. "yes" and "true" are positive however common they are, and so is the higher of two numbers.
const std::pair<std::string, std::size_t>& positive_class(const ColumnSurvey& label) {
  const auto& first = label.frequencies.front();
  const auto& second = label.frequencies.back();
  if (label.type == ColumnType::kNumeric) return second;
  for (const auto* entry : {&first, &second}) {
    if (has_word("yes y true t positive pos", lower_case(entry->first))) return *entry;
  }
  if (first.second != second.second) return first.second < second.second ? first : second;
  return lower_case(first.first) < lower_case(second.first) ? second : first;
}

Plan binary_plan(const ColumnSurvey& label) {
  const std::size_t rows = label.frequencies.front().second + label.frequencies.back().second;
  if (positive_class(label).second * 20 >= rows)
    return {"binary", R"("binary_logloss", "auc")", "the label has two values"};
  return {"binary", R"("binary_logloss", "auc", "average_precision")",
          "the label has two values, and positives are rare"};
}

Plan choose_plan(const ColumnSurvey& label, const DraftRequest& request) {
  const std::size_t count = label.distinct_count;
  const bool numeric = label.type == ColumnType::kNumeric;
  if (count < 2)
    fail(Fault::kData, "the label {} has {}; there is nothing to learn", quote(label.name),
         count == 0 ? "no value" : "one value");
  Plan regression{"regression", R"("rmse", "l1")", R"(for counts consider "poisson", for heavy tails "huber")"};
  if (!numeric && label.type != ColumnType::kCategorical) {
    // Training names the cell.
    if (label.is_doubtful && request.is_unseen) return regression;
    fail(Fault::kData, "the label {} holds {}; name a column of numbers or of classes", quote(label.name),
         label.type == ColumnType::kMixed ? "numbers and a little text" : "dates, ids or free text");
  }
  if (!request.group.empty() && label.whole_numbers)
    return {"lambdarank", R"("ndcg@10")", "rows are ranked within each group", "min = .."};
  if (count == 2 && (!numeric || label.whole_numbers)) return binary_plan(label);
  const std::string class_metrics = R"("multi_logloss", "multi_error")";
  if (!numeric) return {"multiclass", class_metrics, fmt::format("the label has {} values", count)};
  if (label.whole_numbers && looks_like_counts(label)) {
    return {"poisson", R"("poisson", "l1")",
            R"(the label is spread like counts; if it holds classes, use "multiclass" and its metrics)"};
  }
  if (label.whole_numbers && count <= kMostClassCodes) {
    return {"multiclass", class_metrics,
            fmt::format(R"({} whole numbers; if they are amounts, use "regression" or "poisson" and their metrics)",
                        count)};
  }
  return regression;
}

std::string type_name(const ColumnSurvey& column) {
  const std::string count =
      fmt::format("{}{} values", column.distinct_count, column.distinct_count >= kSurveyDistinctLimit ? "+" : "");
  switch (column.type) {
    case ColumnType::kNumeric:
      if (column.holds_days) return "date as a number";
      if (column.holds_codes) return "categorical, " + count;
      return column.whole_numbers && column.distinct_count <= kMostClassCodes ? "numeric, " + count : "numeric";
    case ColumnType::kCategorical:
      return "categorical, " + count;
    case ColumnType::kDate:
      return "date or time";
    case ColumnType::kIdentifier:
      return "ids or free text";
    case ColumnType::kMixed:
      return "numbers with stray text";
    case ColumnType::kEmpty:
      break;
  }
  return "empty";
}

std::string column_list(const Survey& survey) {
  std::string text;
  for (std::size_t place = 0; place < std::min(survey.columns.size(), kMostColumnsListed); ++place) {
    const ColumnSurvey& column = survey.columns[place];
    std::string notes = column.missing_count > 0 ? fmt::format(" {} missing;", column.missing_count) : "";
    for (std::size_t example = 0; example < std::min<std::size_t>(3, column.examples.size()); ++example) {
      if (column.examples[example].size() <= kLongestExample) notes += " " + quote(column.examples[example]);
    }
    text += fmt::format("#   {:<24} {:<24}{}\n", quote(column.name), type_name(column), notes);
  }
  if (survey.columns.size() > kMostColumnsListed)
    text += fmt::format("#   and {} more\n", survey.columns.size() - kMostColumnsListed);
  return text;
}

std::string positive_setting(const ColumnSurvey& label) {
  if (label.type != ColumnType::kCategorical || label.distinct_count != 2) return "";
  const std::string& positive = positive_class(label).first;
  const std::string& other =
      (positive == label.frequencies.front().first ? label.frequencies.back() : label.frequencies.front()).first;
  return setting("positive", quote(positive), "predictions are its probability; or " + quote(other));
}

std::string missing_setting(const Survey& survey, const DraftRequest& request) {
  std::set<std::string> words;
  for (const ColumnSurvey& column : survey.columns)
    words.insert(column.missing_words.begin(), column.missing_words.end());
  if (words.empty() || request.is_unseen || request.dialect.find("missing =") != std::string::npos) return "";
  Value list{.kind = Value::Kind::kList};
  for (const std::string& word : words) list.items.push_back(text_value(word));
  return setting("missing", to_toml(list), "words among numbers or dates");
}

bool has_preset(const DraftRequest& request) { return !request.preset.empty() && request.preset != "none"; }

std::string data_settings(const Survey& survey, const ColumnSurvey& label, const DraftRequest& request) {
  std::string text =
      "[data]\n" + setting("train", table_toml(request.table), "relative to this file") + request.dialect;
  if (survey.row_count >= kFewestRowsToSplit && !has_preset(request))
    text += setting("valid_fraction", "0.2", "or name a file: valid = \"valid.csv\"");
  std::vector<const ColumnSurvey*> taken;
  for (const auto& [key, name] : {std::pair{"label", request.label},
                                  {"weight", request.weight},
                                  {"group", request.group},
                                  {"time", request.time}}) {
    if (!name.empty()) text += setting(key, quote(taken.emplace_back(&find_column(survey, name, request))->name));
  }
  if (!request.time.empty()) text += setting("time_features", "true", "it and its calendar parts are features too");
  text += positive_setting(label) + missing_setting(survey, request);
  if (label.missing_count > 0)
    text += setting("drop_unlabelled", "true", fmt::format("{} rows have no label", label.missing_count));

  Value categorical{.kind = Value::Kind::kList};
  Value dates{.kind = Value::Kind::kList};
  Value ignore{.kind = Value::Kind::kList};
  Value free_text{.kind = Value::Kind::kList};
  std::vector<std::string> left_out;
  for (const ColumnSurvey& column : survey.columns) {
    if (std::ranges::find(taken, &column) != taken.end() || (column.is_doubtful && request.is_unseen)) continue;
    const bool constant = column.distinct_count + (column.missing_count > 0 ? 1 : 0) < 2;
    if (column.free_text && has_preset(request)) {
      free_text.items.push_back(text_value(column.name));
    } else if (constant || column.type == ColumnType::kIdentifier || column.type == ColumnType::kMixed) {
      ignore.items.push_back(text_value(column.name));
      left_out.push_back(column.name);
    } else if (column.type == ColumnType::kCategorical || column.holds_codes) {
      categorical.items.push_back(text_value(column.name));
    } else if (column.holds_days) {
      dates.items.push_back(text_value(column.name));
    }
  }
  if (request.is_unseen && !left_out.empty())
    info("taken for ids or constants, and so for data.ignore: {}", quoted_list(left_out));
  if (!dates.items.empty()) text += setting("dates", to_toml(dates), "numbers that spell year, month and day");
  if (!free_text.items.empty()) text += setting("text", to_toml(free_text));
  text += "# Add columns whose numbers are codes, not amounts.\n" + setting("categorical", to_toml(categorical));
  text += "# Ids, free text, constants and numbers with stray text (list that text in `missing` to use them).\n";
  return text + "# Add whatever will not be known at prediction time.\n" + setting("ignore", to_toml(ignore));
}

}  // namespace

std::string path_as_text(const std::string& path) {
  if (is_utf8(path)) return path;
  std::string pattern;
  for (const char letter : path) {
    const bool is_wildcard = std::string_view("*?[").find(letter) != std::string_view::npos;
    pattern += !is_ascii({&letter, 1}) ? "[! -~]" : (is_wildcard ? std::string{'[', letter, ']'} : std::string{letter});
  }
  return pattern;
}

std::string table_toml(const TableSpec& table) {
  if (table.paths.empty()) return "{ query = " + quote(table.query) + " }";
  std::string list;
  for (const std::string& path : table.paths) list += (list.empty() ? "" : ", ") + quote(path_as_text(path));
  return table.paths.size() == 1 ? list : "[" + list + "]";
}

std::string draft_config(const Survey& survey, DraftRequest request) {
  if (request.group.empty() && survey.has_queries) request.group = "qid";
  const ColumnSurvey label = as_label(find_column(survey, request.label, request));
  const Plan plan = choose_plan(label, request);
  std::string text = fmt::format("# {} rows and {} columns; {}\n{}\n{}\n", survey.row_count, survey.columns.size(),
                                 survey.format, column_list(survey), data_settings(survey, label, request));
  text += "[train]\n" + setting("objective", quote(plan.objective), plan.reason) +
          setting("metric", "[" + plan.metrics + "]");
  if (has_preset(request)) {
    text += setting("preset", quote(request.preset), "chooses the features and every parameter that is not set here");
  } else if (survey.row_count >= kFewestRowsToSplit) {
    if (!request.time.empty()) text += setting("refit", "true", "so that the newest rows train too");
    text += setting("num_iterations", "2000", "at most") +
            setting("early_stopping_round", "50", "watches the first metric");
  } else {
    text += setting("min_data_in_leaf", "1", "too few rows for the default of 20, or to hold any out");
    text += setting("num_iterations", "50");
  }
  if (!has_preset(request)) text += setting("learning_rate", "0.05") + setting("num_leaves", "31");
  text += "\n[output]\n" + setting("model", quote("model.bin")) + setting("metrics", quote("metrics.json"));
  text += "# report = \"report.html\"\n\n# A model that fails a gate does not replace the last one.\n# [[gates]]\n";
  return text + fmt::format("# metric = {}\n# {}\n", split(plan.metrics, ',')[0], plan.gate);
}

Config config_of_draft(const std::string& draft, Overrides overrides) {
  const Value document = parse_own_toml(draft, "the table's draft");
  const auto give_way = [&](std::string_view set, const char* section, const char* key) {
    const auto sets_it = [&](const std::string& assignment) { return assignment.starts_with(fmt::format("{}=", set)); };
    if (std::ranges::any_of(overrides.set, sets_it) && document.find(section)->find(key) != nullptr) {
      overrides.unset.push_back(fmt::format("{}.{}", section, key));
    }
  };
  give_way("train.objective", "train", "metric");
  give_way("data.features", "data", "ignore");
  give_way("data.valid", "data", "valid_fraction");
  Config config = config_of(document, "", overrides);

  DataOptions& data = config.data;
  const std::array lists = {std::pair{"data.ignore", &data.ignore}, std::pair{"data.categorical", &data.categorical},
                            std::pair{"data.numeric", &data.numeric}, std::pair{"data.dates", &data.dates},
                            std::pair{"data.text", &data.text}};
  const auto is_given = [&](const char* key) { return config.has(key) && config.origins.at(key) == "--set"; };
  for (const auto& [key, given] : lists) {
    for (const auto& [other, guessed] : lists) {
      if (!is_given(key) || is_given(other)) continue;
      for (const std::string& column : *given) std::erase(*guessed, column);
    }
  }
  return config;
}

}  // namespace trainer
