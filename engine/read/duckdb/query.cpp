#include "engine/read/duckdb/query.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/read/duckdb/database.h"

namespace trainer {
namespace {

using SqlTree = nlohmann::ordered_json;

// DuckDB's own syntax tree of one SELECT, with its paths resolved.
class Query {
 public:
  explicit Query(const TableSpec& table)
      : connection_(std::make_shared<Database>(true), Fault::kData, "the query fails"), folder_(table.folder) {
    if (!is_utf8(table.query)) fail(Fault::kUsage, "the query is not UTF-8");
    tree_ = SqlTree::parse(value_of("json_serialize_sql", table.query));
    if (tree_["error"] == true && tree_["error_type"] == "parser") {
      connection_.refuse(tree_["error_message"].get<std::string>().c_str());
    }
    if (tree_["error"] == true || tree_["statements"].size() != 1)
      connection_.refuse("it must be one SELECT statement");
    resolve_sources(tree_);
  }

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

  void copy_to(const File& file) {
    // The machine's zone and locale, and the draws of random() and SAMPLE, must not shape the rows.
    for (const char* setting : {"SET TimeZone = 'UTC'", "SET Calendar = 'gregorian'"}) connection_.run(setting);
    if (!keeps_order(SqlTree::parse(connection_.texts("EXPLAIN (FORMAT json) " + text()).at(0).at(1)))) break_ties();
    const std::string copy =
        fmt::format("COPY ({}) TO {} (FORMAT parquet, USE_TMP_FILE false)", text(), sql_file(file));
    connection_.texts("SELECT setseed(0)::VARCHAR");
    connection_.run(copy);
  }

 private:
  std::string value_of(std::string_view function, const std::string& argument) {
    return connection_.texts(fmt::format("SELECT {}({})::VARCHAR", function, sql_text(argument))).at(0).at(0);
  }
  std::string text() { return value_of("json_deserialize_sql", tree_.dump()); }

  void resolve(SqlTree& path) {
    if (!path.is_string()) return;
    auto& spelt = path.get_ref<std::string&>();
    if (spelt.find("://") != std::string::npos) {
      fail(Fault::kData, "the query names {}, but reads only local files; download it first", in_quotes(spelt));
    }
    if (!folder_.empty() && !spelt.starts_with('/') && !spelt.starts_with('~')) spelt = folder_ + "/" + spelt;
    paths_.push_back(spelt);
  }

  // A constant, or a list of them.
  void resolve_argument(SqlTree& argument) {
    if (argument["class"] == "CONSTANT" && argument["value"].contains("value")) resolve(argument["value"]["value"]);
    if (argument["class"] != "FUNCTION" || argument["function_name"] != "list_value") return;
    for (SqlTree& item : argument["children"]) resolve_argument(item);
  }

  // There are no stored tables, so a name with a point is a file, in quotes or not.
  void resolve_sources(SqlTree& node) {
    const SqlTree kind = node.is_object() ? node.value("type", SqlTree()) : SqlTree();
    if (kind == "BASE_TABLE") {
      std::string name = node["table_name"];
      for (const char* outer : {"schema_name", "catalog_name"}) {
        if (node[outer] != "") name = node[outer].get<std::string>() + "." + name;
      }
      if (name.find_first_of("./") == std::string::npos) return;
      node["schema_name"] = node["catalog_name"] = "";
      resolve(node["table_name"] = name);
    } else if (kind == "TABLE_FUNCTION") {
      SqlTree& call = node["function"];
      const std::string name = call["function_name"];
      const bool reads = name.starts_with("read_") || name.starts_with("parquet_") || has_word("glob sniff_csv", name);
      if (reads && !call["children"].empty()) resolve_argument(call["children"][0]);
    }
    if (!node.is_structured()) return;
    for (SqlTree& child : node) resolve_sources(child);
  }

  // Whether DuckDB promises that all steps of the plan keep the order of their rows.
  static bool keeps_order(const SqlTree& steps) {
    return std::all_of(steps.begin(), steps.end(), [](const SqlTree& step) {
      const std::string name(trim(step.at("name").get_ref<const std::string&>()));
      const SqlTree& inputs = step.at("children");
      return inputs.empty() ||
             (has_word("FILTER PROJECTION UNION UNNEST LIMIT STREAMING_LIMIT STREAMING_WINDOW", name) &&
              keeps_order(inputs));
    });
  }

  // The columns go into the query's own ORDER BY, so that its LIMIT takes the same rows too.
  void break_ties() {
    const std::size_t column_count = connection_.texts("DESCRIBE " + text()).size();
    SqlTree& modifiers = tree_["statements"][0]["node"]["modifiers"];
    auto order = std::find_if(modifiers.begin(), modifiers.end(),
                              [](const SqlTree& modifier) { return modifier.at("type") != "DISTINCT_MODIFIER"; });
    if (order == modifiers.end() || order->at("type") != "ORDER_MODIFIER") {
      order = modifiers.insert(order, SqlTree{{"type", "ORDER_MODIFIER"}, {"orders", SqlTree::array()}});
    }
    SqlTree& keys = order->at("orders");
    if (!keys.empty() && keys[0]["expression"]["class"] == "STAR" && keys[0]["expression"]["expr"].is_null()) return;
    for (std::size_t column = 1; column <= column_count; ++column) {
      const SqlTree place = {{"class", "POSITIONAL_REFERENCE"}, {"type", "POSITIONAL_REFERENCE"}, {"index", column}};
      keys.push_back({{"type", "ASCENDING"}, {"null_order", "NULLS LAST"}, {"expression", place}});
    }
  }

  Connection connection_;
  std::string folder_;
  SqlTree tree_;
  std::vector<std::string> paths_;
};

}  // namespace

std::shared_ptr<const File> run_query(const TableSpec& table) {
  std::shared_ptr<const File> rows = File::temporary(temporary_folder());
  Query(table).copy_to(*rows);
  return rows;
}

std::vector<std::string> paths_in_query(const TableSpec& table) { return Query(table).paths(); }

}  // namespace trainer
