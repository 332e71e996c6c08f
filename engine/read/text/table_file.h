// One opened file of a table: its dialect, and its columns by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/read/text/dialect.h"

namespace trainer {

// A LibSVM file has the columns "label" and "qid", and then "fN" for each index N.
inline constexpr u32 kLibsvmLabel = 0;
inline constexpr u32 kLibsvmQuery = 1;
inline constexpr u32 kLibsvmFirstIndex = 2;

enum class Role : u8 { kFeature, kLabel, kWeight, kGroup, kInitScore, kTime, kNamed };

class TableFile {
 public:
  TableFile(Input& input, const ReadOptions& options, const std::vector<std::string>& expected_names);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Dialect& dialect() const { return dialect_; }
  [[nodiscard]] bool is_libsvm() const { return dialect_.syntax.libsvm; }
  void set_date_order(DateOrder order);

  // Tries the exact name, then "#N", then a name that differs only in case, spacing or Unicode form.
  [[nodiscard]] u32 find_column(const std::string& name, Role role) const;
  [[nodiscard]] std::string column_name(u32 column) const;
  [[nodiscard]] const DialectColumn& column_style(u32 column) const;

  // data.missing; those that are numbers also match by value.
  [[nodiscard]] bool is_declared_missing(std::string_view text) const;
  [[nodiscard]] const std::vector<double>& missing_numbers() const { return missing_numbers_; }

  // Text for one task: small enough for a core's cache, with enough rows to repay each column's set-up.
  [[nodiscard]] std::size_t chunk_bytes() const;

 private:
  [[nodiscard]] std::optional<u32> find_libsvm_column(const std::string& name, Role role) const;
  [[nodiscard]] std::optional<u32> find_named_column(const std::string& name) const;

  std::string name_;
  Dialect dialect_;
  std::unordered_multimap<std::string, u32> by_folded_name_;
  std::vector<std::string> missing_;
  std::vector<double> missing_numbers_;
};

// An error, unless the file is one of several parts.
void report_empty_file(const TableFile& file, std::size_t part_count);

}  // namespace trainer
