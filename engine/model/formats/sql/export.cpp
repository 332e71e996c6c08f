// A model as one SQL query.
#include "engine/model/formats/sql/features.h"
#include "engine/model/signature.h"

namespace trainer {
namespace {

// Before version 3.45, SQLite's parser has a stack of 100 places, and a CASE takes six.
constexpr u32 kSqliteMostNesting = 10;
// DuckDB gives every part of an expression a vector of 2,048 rows, in each thread.
constexpr std::size_t kDuckdbMostSplits = 250'000;

// Only the child that is simpler nests. The other continues the same CASE, so n leaves nest at most log2(n) deep:
//   CASE WHEN x <= 1 THEN a WHEN y > 5 THEN c ELSE b END
class SqlTree {
 public:
  SqlTree(const Tree& tree, SqlFeatures& features, const SqlQuery& query)
      : tree_(tree), features_(features), query_(query), nestings_(tree.nodes.size()) {
    for (std::size_t node = tree.nodes.size(); node-- > 0;) {
      const u32 left = nesting(tree.nodes[node].left);
      const u32 right = nesting(tree.nodes[node].right);
      nestings_[node] = left == right ? left + 1 : std::max(left, right);
    }
    if (query.is(SqlDialect::kSqlite) && nesting(tree.root()) > kSqliteMostNesting) {
      refuse_sql(fmt::format("a tree needs {} nested CASEs, and SQLite's parser takes {} here", nesting(tree.root()),
                             kSqliteMostNesting));
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): no deeper than the nesting
  void write(i32 place, Sql& out) const {
    const bool splits = place >= 0;
    if (splits) out.text += "CASE";
    while (place >= 0) {
      const Node& node = tree_.nodes[place];
      const bool nests_left = nesting(node.left) <= nesting(node.right);
      out +=
          sql(" WHEN {} THEN ", node.categorical() ? category_test(node, nests_left) : number_test(node, nests_left));
      write(nests_left ? node.left : node.right, out);
      place = nests_left ? node.right : node.left;
    }
    out += sql(splits ? " ELSE {} END" : "{}", query_.number(tree_.leaves[~place].value));
  }

 private:
  [[nodiscard]] u32 nesting(i32 place) const { return place < 0 ? 0 : nestings_[place]; }

  // A comparison with NULL is not true, which suits a missing value that goes the other way.
  [[nodiscard]] Sql number_test(const Node& node, bool left) const {
    const Sql& value = features_.feature(node.feature);
    const bool takes_missing = node.missing_left == left;
    Sql test = sql("{} {} {}", value, left ? "<=" : ">", query_.number(node.threshold));
    if (takes_missing) test += sql(" OR {} IS NULL", value);
    if (node.zero_is_missing) {
      test += sql(takes_missing ? " OR abs({}) <= {}" : " AND abs({}) > {}", value, query_.number(kLightGbmZero));
    }
    return test;
  }

  // By bits, as an IN list would cost an index in SQLite and a join in DuckDB.
  [[nodiscard]] Sql category_test(const Node& node, bool left) const {
    const Sql& number = features_.feature(node.feature);
    const std::vector<u32> categories = node.list_left_categories();
    std::string marks(categories.empty() ? 1 : categories.back() + 1, '0');
    for (const u32 category : categories) marks[category] = '1';
    return sql("substr('{}', {} + 1, 1) {} '1'", marks, number, left ? "=" : "<>");
  }

  const Tree& tree_;
  SqlFeatures& features_;
  const SqlQuery& query_;
  std::vector<u32> nestings_;  // [node]
};

std::vector<Sql> sql_raw_scores(const Model& model, SqlQuery& query) {
  std::size_t split_count = 0;
  for (const Tree& tree : model.trees) split_count += tree.nodes.size();
  if (query.is(SqlDialect::kDuckdb) && split_count > kDuckdbMostSplits) {
    refuse_sql(fmt::format("it has {} splits, and the limit for DuckDB is {}, as each takes 14 kB of its memory",
                           split_count, kDuckdbMostSplits));
  }
  SqlFeatures features(model.schema, query);
  std::vector<std::vector<Sql>> terms(model.base_scores.size());
  for (std::size_t number = 0; number < model.trees.size(); ++number) {
    const Tree& tree = model.trees[number];
    SqlTree(tree, features, query).write(tree.root(), terms[number % terms.size()].emplace_back());
  }
  const Sql offset = features.offset();
  std::vector<Sql> scores;
  for (std::size_t output = 0; output < terms.size(); ++output) {
    scores.push_back(query.define(sql("{} + {} / {} + {}", query.number(model.base_scores[output]),
                                      sql_sum(std::move(terms[output])), query.number(model.divisor()), offset)));
  }
  return scores;
}

Sql sql_polyline(const Polyline& line, const Sql& x, SqlQuery& query) {
  Sql value = sql("CASE WHEN {} <= {} THEN {}", x, query.number(line.xs.front()), query.number(line.ys.front()));
  for (std::size_t right = 1; right < line.xs.size(); ++right) {
    const std::size_t left = right - 1;
    value += sql("\n    WHEN {0} < {1} THEN {2} + {3} * (({0} - {4}) / {5})", x, query.number(line.xs[right]),
                 query.number(line.ys[left]), query.number(line.ys[right] - line.ys[left]), query.number(line.xs[left]),
                 query.number(line.xs[right] - line.xs[left]));
  }
  return query.define(sql("{} ELSE {} END", value, query.number(line.ys.back())));
}

Sql sql_highest(const std::vector<Sql>& values, SqlQuery& query) {
  constexpr std::size_t kMostArguments = 100;
  Sql highest = values.front();
  for (std::size_t first = 1; first < values.size(); first += kMostArguments) {
    for (std::size_t place = first; place < std::min(values.size(), first + kMostArguments); ++place) {
      highest += sql(", {}", values[place]);
    }
    highest = query.define(sql("{}({})", query.greatest(), highest));
  }
  return highest;
}

void sql_normalise(std::vector<Sql>& values, SqlQuery& query) {
  const Sql total = query.define(sql_sum(values));
  for (Sql& value : values) value = query.define(sql("{} / {}", value, total));
}

// Each value's rank is counted, with ties in their order. A sorting network would need a stage for every value.
void sql_sort(std::vector<Sql>& values, SqlQuery& query) {
  std::vector<Sql> ranks;
  for (std::size_t own = 0; own < values.size(); ++own) {
    std::vector<Sql> below;
    for (std::size_t other = 0; other < values.size(); ++other) {
      below.push_back(
          sql("CASE WHEN {} {} {} THEN 1 ELSE 0 END", values[other], other < own ? "<=" : "<", values[own]));
    }
    ranks.push_back(query.define(sql_sum(below)));
  }
  std::vector<Sql> sorted;
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    Sql choice = sql("CASE {}", rank);
    for (std::size_t own = 0; own < values.size(); ++own) choice += sql(" WHEN {} THEN {}", ranks[own], values[own]);
    sorted.push_back(query.define(sql("{} END", choice)));
  }
  values = std::move(sorted);
}

void sql_transform(const Model& model, std::vector<Sql>& scores, SqlQuery& query) {
  // PostgreSQL fails where a result is too large or too small for a double.
  const auto exp = [&](const Sql& x) { return sql("exp({}({}({}, -700), 700))", query.least(), query.greatest(), x); };
  const Sql highest = model.transform == Transform::kSoftmax ? sql_highest(scores, query) : Sql();
  const auto transformed = [&](const Sql& raw) {
    switch (model.transform) {
      case Transform::kSigmoid:
        return sql("1 / (1 + {})", exp(sql("{} * {}", query.number(-model.sigmoid_slope), raw)));
      case Transform::kSoftmax:
        return exp(sql("{} - {}", raw, highest));
      case Transform::kExp:
        return exp(raw);
      case Transform::kSoftplus:
        return sql("{}({}, 0) + ln(1 + {})", query.greatest(), raw, exp(sql("-abs({})", raw)));
      case Transform::kSignedSquare:
        return sql("{0} * abs({0})", raw);
      case Transform::kIdentity:
      case Transform::kAscending:
        break;
    }
    return raw;
  };
  if (model.transform == Transform::kIdentity) return;
  if (model.transform == Transform::kAscending) return sql_sort(scores, query);
  for (Sql& score : scores) score = query.define(transformed(score));
  if (model.transform == Transform::kSoftmax) sql_normalise(scores, query);
}

// As Model::leading_output.
Sql sql_leading_class(const Model& model, const std::vector<Sql>& scores, SqlQuery& query) {
  Sql choice = sql("CASE {}", sql_highest(scores, query));
  for (std::size_t output = 0; output < scores.size(); ++output) {
    choice += sql(" WHEN {} THEN {}", scores[output], query.text(model.schema.classes[output]));
  }
  return query.define(sql("{} END", choice));
}

std::vector<SqlResult> sql_results(const Model& model, SqlQuery& query) {
  const Decision& decision = model.decision;
  const std::vector<Sql> raw = sql_raw_scores(model, query);
  std::vector<Sql> outputs = raw;
  for (std::size_t k = 0; k < decision.slopes.size(); ++k) {
    outputs[k] = query.define(
        sql("{} * {} + {}", query.number(decision.slopes[k]), outputs[k], query.number(decision.intercepts[k])));
  }
  sql_transform(model, outputs, query);
  for (std::size_t k = 0; k < decision.curves.size(); ++k)
    outputs[k] = sql_polyline(decision.curves[k], outputs[k], query);
  if (decision.curves.size() > 1) sql_normalise(outputs, query);

  std::vector<SqlResult> results;
  if (model.has_several_classes()) {
    results.push_back({"prediction", sql_leading_class(model, decision.calibrates() ? outputs : raw, query), true});
  }
  const std::vector<std::string> names = result_names(model);
  const Sql& prediction = outputs[central_quantile(model.quantiles)];
  const std::size_t first = model.quantiles.empty() ? 0 : 1;
  if (first > 0) results.push_back({names.front(), prediction});
  for (std::size_t k = 0; k < outputs.size(); ++k) results.push_back({names[first + k], outputs[k]});
  if (decision.threshold) {
    const std::vector<std::string>& classes = model.schema.classes;
    const Sql decided =
        sql("CASE WHEN {} >= {} THEN {} ELSE {} END", prediction, query.number(*decision.threshold),
            query.text(classes.size() == 2 ? classes[1] : "1"), query.text(classes.size() == 2 ? classes[0] : "0"));
    results.push_back({"decision", decided, true});
  }
  if (decision.interval) {
    const Sql margin = sql_polyline(decision.interval->margin, prediction, query);
    results.push_back({"lower", sql("{}({}, {}({}, {} - {}))", query.least(), prediction, query.greatest(),
                                    query.number(decision.interval->floor), outputs.front(), margin)});
    results.push_back({"upper", sql("{}({}, {} + {})", query.greatest(), prediction, outputs.back(), margin)});
  }
  return results;
}

}  // namespace

std::string export_sql(const Model& model, SqlDialect dialect, const std::string& table) {
  SqlQuery query(dialect);
  const std::vector<SqlResult> results = sql_results(model, query);
  return query.select(table, results) + "\n";
}

}  // namespace trainer
