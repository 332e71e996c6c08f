#include <catch2/catch.hpp>

#include "engine/write/table_writer.h"

namespace trainer {
namespace {

TEST_CASE("formulas_are_told_from_numbers") {
  for (const char* cell : {"=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-1e", "--1", "-."}) {
    CHECK(is_formula(cell));
  }
  for (const char* cell : {"", " ", "-", "a=1", "-5", "+3.25", "-1,5", "-1,234.5e-7", "-inf"}) {
    CHECK_FALSE(is_formula(cell));
  }
}

}  // namespace
}  // namespace trainer
