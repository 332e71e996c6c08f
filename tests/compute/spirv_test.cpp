// Software drivers compute floats as the CPU does and offer every feature, so running a shader on one cannot show
// that it is portable. These tests read the instructions instead.
#include <catch2/catch.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "tests/compute/test_shaders.h"

namespace trainer::compute {
namespace {

// Numbers from the SPIR-V specification and from its GLSL.std.450 instruction set.
constexpr std::uint32_t kHeaderWords = 5;
constexpr std::uint32_t kOpExtInst = 12;
constexpr std::uint32_t kOpCapability = 17;
constexpr std::uint32_t kOpTypeFloat = 22;
constexpr std::uint32_t kOpTypeVector = 23;
constexpr std::uint32_t kOpConstant = 43;
constexpr std::uint32_t kSin = 13;  // from here to kInverseSqrt: trigonometry, pow, exp, log and roots
constexpr std::uint32_t kInverseSqrt = 32;
constexpr std::uint32_t kFma = 50;
constexpr std::uint32_t kFloat64 = 10;
constexpr std::uint32_t kInt64Atomics = 12;
// Shader, Int64, 16-bit storage, 8-bit storage and device addresses.
constexpr std::array<std::uint32_t, 5> kBaseline = {1, 11, 4433, 4448, 5347};
// Basic, vote, arithmetic, ballot, shuffle and relative shuffle.
constexpr std::array<std::uint32_t, 6> kSubgroups = {61, 62, 63, 64, 65, 66};

struct Scan {
  bool floats = false;  // whether an instruction computes or loads one; a shared header may declare a constant
  bool inexact_functions = false;
  std::set<std::uint32_t> capabilities;
};

Scan scan(const Shader& shader) {
  Scan found;
  std::set<std::uint32_t> float_types;
  for (auto rest = shader.code.subspan(kHeaderWords); !rest.empty(); rest = rest.subspan(rest[0] >> 16)) {
    const std::uint32_t opcode = rest[0] & 0xffff;
    if (opcode == kOpCapability) found.capabilities.insert(rest[1]);
    // The first operand of an instruction with a result is the result's type.
    found.floats |= opcode != kOpConstant && rest[0] >> 16 > 2 && float_types.contains(rest[1]);
    if (opcode == kOpTypeFloat || (opcode == kOpTypeVector && float_types.contains(rest[2])))
      float_types.insert(rest[1]);
    found.inexact_functions |=
        opcode == kOpExtInst && ((rest[4] >= kSin && rest[4] <= kInverseSqrt) || rest[4] == kFma);
  }
  return found;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

TEST_CASE("the_scan_finds_floats_and_capabilities") {
  for (const Shader& shader : test_shaders()) {
    const Scan found = scan(shader);
    CHECK(found.floats == (shader.name == "test/floats"));
    CHECK(found.inexact_functions == (shader.name == "test/floats"));
    CHECK(found.capabilities.contains(kInt64Atomics) == contains(shader.variant, "INT64_ATOMICS"));
  }
}

TEST_CASE("shaders_that_shape_the_model_use_floats_only_to_screen_splits") {
  for (const Shader& shader : trainer_shaders()) {
    if (!shader.name.starts_with("grow/") && !shader.name.starts_with("score/") && shader.name != "compute/product")
      continue;
    CAPTURE(shader.name, shader.variant);
    const Scan found = scan(shader);
    CHECK_FALSE(found.inexact_functions);
    CHECK((!found.floats || shader.name.starts_with("grow/search")));
  }
}

TEST_CASE("shaders_need_only_the_baseline_and_what_their_variant_names") {
  for (const Shader& shader : trainer_shaders()) {
    CAPTURE(shader.name, shader.variant);
    std::set<std::uint32_t> beyond = scan(shader).capabilities;
    const auto allow = [&](std::uint32_t capability) { beyond.erase(capability); };
    std::ranges::for_each(kBaseline, allow);
    if (contains(shader.variant, "SUBGROUPS")) std::ranges::for_each(kSubgroups, allow);
    if (contains(shader.variant, "INT64_ATOMICS")) allow(kInt64Atomics);
    if (contains(shader.variant, "FLOAT64")) allow(kFloat64);
    CHECK(beyond == std::set<std::uint32_t>{});
  }
}

}  // namespace
}  // namespace trainer::compute
