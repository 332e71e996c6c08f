// Puts a table together from the memory of a program that embeds the engine. Everything is copied.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/params/data_options.h"

struct ArrowArrayStream;

namespace trainer {

struct MemoryColumn;

// Columns must be equally long and differently named. A call that fails adds nothing.
class TableBuilder {
 public:
  explicit TableBuilder(const std::string& name);

  // Row r is values[r * stride]. NaN is missing.
  void add_numbers(const std::string& name, const double* values, std::size_t row_count, std::size_t stride);
  // The other rows hold 0.
  void add_sparse(const std::string& name, std::span<const double> values, std::span<const std::uint32_t> rows,
                  std::size_t row_count);
  // Null is missing.
  void add_texts(const std::string& name, std::span<const char* const> cells);
  void add_arrow(ArrowArrayStream& stream);

  [[nodiscard]] std::size_t row_count() const;
  // It shares the columns, and keeps them alive.
  [[nodiscard]] TableSpec spec() const;

 private:
  void add(std::span<MemoryColumn> columns);

  std::shared_ptr<MemoryTable> table_;
  std::unordered_set<std::string> names_;
};

}  // namespace trainer
