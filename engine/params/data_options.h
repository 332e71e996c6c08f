// What the user says about the data: the [data] section, and the parameters that choose bins.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace trainer {

// Each is a file, a folder, a glob, or "-" for standard input.
using Paths = std::vector<std::string>;

struct MemoryTable;

// Where a table's rows come from: one of paths, a query or memory.
struct TableSpec {
  Paths paths = {};  // its parts, read in this order
  std::string query = {};
  std::string folder = {};  // what the query's paths are relative to
  std::shared_ptr<const MemoryTable> memory = {};

  [[nodiscard]] bool empty() const { return paths.empty() && query.empty() && !memory; }
};

struct NamedTable {
  std::string name;
  TableSpec table;
};

// How files are written. What is unset is detected, for each file on its own.
struct ReadOptions {
  std::string format;  // csv, libsvm, parquet, jsonl or xlsx
  std::string sheet;
  std::string delimiter;  // one character, or "tab"
  std::string decimal;    // "." or ","
  std::optional<bool> header;
  std::optional<int> skip_lines;     // lines above the header
  std::string encoding;              // as iconv names it; else a byte-order mark's, else UTF-8
  std::vector<std::string> missing;  // more spellings of a missing cell, in columns of any type
  std::string date_format;           // the order of day and month: "dmy", "mdy", or a pattern such as "%d/%m/%Y"
  std::string time_zone;             // of times that name none or an ambiguous one, as tzdata names it
  std::string quoting;               // double, backslash or none
  std::vector<std::string> comment;  // the starts of lines that are no rows
};

struct TargetStatistics {
  enum class Choice : std::uint8_t { kUnset, kAuto, kOff, kListed };

  Choice choice = Choice::kUnset;
  std::vector<std::vector<std::string>> keys = {};  // kListed: columns, and pairs or triples of them
};

// Columns go by name, or by place as "#3" (from 1).
struct DataOptions {
  TableSpec train;
  std::vector<NamedTable> valid;
  std::vector<NamedTable> test;
  double valid_fraction = 0;  // holds out a set named "valid", which comes first
  double test_fraction = 0;   // and one named "test", which is the latest of all

  std::string label;
  std::vector<std::string> more_labels;  // data.label is a list: those after the first
  std::string weight;
  std::string group;
  std::string init_score;
  std::string exposure;
  std::string event;
  std::string time;
  std::string positive;
  bool drop_unlabelled = false;

  std::vector<std::string> features;
  std::vector<std::string> ignore;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  std::vector<std::string> dates;
  std::vector<std::string> text;
  bool finds_text = false;  // undeclared columns of free text count as listed in `text`
  bool time_features = false;
  TargetStatistics target_statistics;

  ReadOptions read;
};

struct BinOptions {
  int max_bin = 255;
  int min_data_in_bin = 3;
  int bin_construct_sample_cnt = 200000;
  bool enable_bundle = true;
  std::int64_t data_random_seed = 0;  // for the bin sample and for valid_fraction
};

// What the objective needs of the label. kInfer gives classes for text and for two whole numbers, refuses
// a few other whole numbers (the user must name the objective), and otherwise gives numbers.
enum class LabelKind : std::uint8_t { kInfer, kNumber, kBinary, kMulticlass };

}  // namespace trainer
