#include <catch2/catch.hpp>

#include "tests/data/support.h"
#include "tests/fuzz/targets.h"

namespace trainer {
namespace {

// Replaces, drops or repeats a few bytes.
std::string mutate(std::string bytes, Dice& dice) {
  using namespace std::string_view_literals;
  const std::size_t place = dice.below(bytes.size());
  const std::size_t length = 1 + dice.below(8);
  if (dice.one_in(2)) {
    bytes[place] = dice.one_of("\x00\x01\x02\x7f\x80\xff,;:.\"\n\r -e019"sv);
  } else if (dice.one_in(2)) {
    bytes.erase(place, length);
  } else {
    bytes.insert(place, bytes.substr(dice.below(bytes.size()), length));
  }
  return bytes;
}

TEST_CASE("every_parser_takes_its_seeds_and_refuses_or_survives_their_mutations") {
  constexpr std::size_t kTrials = 200;
  for (const FuzzTarget& target : fuzz_targets()) {
    CAPTURE(target.name);
    const std::vector<std::string> seeds = target.seeds();
    for (const std::string& seed : seeds) REQUIRE_NOTHROW(target.run(seed));
    Dice dice(1);
    std::size_t accepted = 0;
    for (std::size_t trial = 0; trial < kTrials; ++trial) {
      CAPTURE(trial);
      REQUIRE_NOTHROW(accepted += target.accepts(mutate(seeds[trial % seeds.size()], dice)) ? 1 : 0);
    }
    CHECK((accepted > 0 && accepted < kTrials));
  }
}

}  // namespace
}  // namespace trainer
