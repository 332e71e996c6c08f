// Random tables written in random ways must read back as they were.
#include <catch2/catch.hpp>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "engine/base/vectors.h"
#include "engine/columns/dates.h"
#include "engine/columns/row_reader.h"
#include "engine/dataset/load.h"
#include "tests/data/support.h"

namespace trainer {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Random text may well look like rows between stray quotes.
ReadOptions plain_quoting() {
  ReadOptions options;
  options.quoting = "double";
  return options;
}

RowBatch read_all(const ScratchFile& file, const Schema& schema, const std::vector<std::string>& keep = {}) {
  RowReader reader(open_table({.paths = {file.path()}}, plain_quoting()), schema, {.keep = keep});
  RowBatch all;
  for (RowBatch batch; reader.next(batch);) {
    all.features.insert(all.features.end(), batch.features.begin(), batch.features.end());
    all.kept.insert(all.kept.end(), batch.kept.begin(), batch.kept.end());
  }
  return all;
}

Schema one_number() {
  Schema schema;
  schema.features.emplace_back().column = "x";
  return schema;
}

std::string random_number(Dice& dice) {
  std::string text = std::string(dice.below(2), '-') + dice.word(kDigits, 9) + dice.one_of(kDigits);
  if (!dice.one_in(4)) text.insert(text.size() - dice.below(2), ".");
  text += dice.word(kDigits, dice.one_in(3) ? 12 : 4);
  return dice.one_in(9) ? fmt::format("{}e{}", text, static_cast<int>(dice.below(600)) - 320) : text;
}

std::string as_cell(const std::string& text) {
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

TEST_CASE("numbers_equal_strtod_bit_for_bit") {
  Dice dice(1);
  std::string text = "x\n";
  std::vector<double> expected;
  for (int row = 0; row < 50000; ++row) {
    const std::string number = random_number(dice);
    expected.push_back(std::strtod(number.c_str(), nullptr));
    text += number + '\n';
  }
  for (const std::size_t width : {16, 64}) {
    limit_vector_bytes(width);
    const std::vector<double> found = read_all(ScratchFile(text), one_number()).features;
    REQUIRE(found.size() == expected.size());
    CHECK(std::ranges::mismatch(found, expected).in1 - found.begin() == std::ssize(found));
  }
}

TEST_CASE("near_numbers_are_refused") {
  for (const std::string cell :
       {"-.", "$", "5%%", "(1", "$5€", "1.2.3", "1-2", "--1", "1e", "0x10", "1/2", "1:", "12,34.5", "1 2"}) {
    INFO(cell);
    CHECK_THROWS_AS(read_all(ScratchFile("x\n0.5\n1.25\n" + as_cell(cell) + "\n"), one_number()), Error);
  }
}

// The cells hold line ends and delimiters, so the parallel search for row starts guesses wrong and must recover.
TEST_CASE("rows_survive_any_delimiter_line_end_and_chunk_boundary") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    const char delimiter = ",;\t|"[seed % 4];
    const std::string line_end = std::vector<std::string>{"\n", "\r\n", "\r"}[seed % 3];
    std::string text = fmt::format("x{0}note{0}y{1}", delimiter, line_end);
    std::vector<std::string> notes;
    std::vector<double> numbers;
    while (text.size() < 900'000) {
      const std::string& note = notes.emplace_back(dice.word("a1,;\t|\"\"\n\r ", dice.one_in(500) ? 20000 : 30));
      numbers.push_back(static_cast<double>(notes.size()));
      text += fmt::format("{2}{0}{3}{0}{2}{1}{4}", delimiter, line_end, notes.size(), as_cell(note),
                          dice.one_in(50) ? line_end : "");
    }
    const ScratchFile file(text);
    const RowBatch batch = read_all(file, one_number(), {"note"});
    CHECK((batch.kept == notes && batch.features == numbers));

    LoadRequest request;
    request.data.read = plain_quoting();
    set_table(request, file);
    request.data.label = "y";
    request.data.features = {"x"};
    const JobSets loaded = load_data(request);
    REQUIRE(std::ranges::equal(loaded.train.data.labels, numbers));
    CHECK(std::ranges::all_of(numbers, [&](double value) {
      return loaded.train.data.bin(static_cast<std::size_t>(value) - 1, 0) == loaded.schema.features[0].bin_of(value);
    }));
  }
}

TEST_CASE("dates_in_their_usual_spellings_give_one_instant") {
  constexpr double kNoon = 1709208000;  // 2024-02-29 12:00 UTC
  for (const char* const text : {"2024-02-29 12:00",
                                 "2024-02-29T12:00:00.000Z",
                                 "2024/2/29 13:30:00+01:30",
                                 "29.02.2024 12.00.00",
                                 "2/29/24 12:00 PM",
                                 "29-Feb-2024 7:00-0500",
                                 "Thu, 29 Feb 2024 12:00:00 GMT",
                                 "February 29th, 2024 12:00",
                                 "2024-02-29 07:00:00 EST",
                                 "Thu Feb 29 13:00:00 CET 2024",
                                 "Thu Feb 29 12:00:00 2024",
                                 "29-Feb-24 12.00.00.000000 PM",
                                 "20240229T120000Z",
                                 "20240229120000",
                                 "2024-02-29 13:00:00 +0100 CET",
                                 "2024-02-29T13:00+01:00[Europe/Berlin]",
                                 "2024-02-29 17:30:00 Asia/Kolkata",
                                 "[29/Feb/2024:12:00:00 +0000]",
                                 "Thu Feb 29 2024 13:00:00 GMT+0100 (Central European Standard Time)",
                                 "February 29, 2024 at 12:00 PM"}) {
    INFO(text);
    CHECK(parse_date(text, DateOrder::kUnknown) == kNoon);
  }
  for (const char* const text : {"2023-02-29", "01/02/2024", "1.2.10", "2024-13-01", "25:00", "2024-02-29 12:00 soon",
                                 "2024-02-29 12:00 CST", "1234-05", "Mar 24", "2024Q5", "10.10.10.10", "12345678"}) {
    INFO(text);
    CHECK(!parse_date(text, DateOrder::kUnknown));
  }
}

TEST_CASE("a_month_or_quarter_or_week_is_its_first_day") {
  for (const char* const text : {"2024-04", "2024/4", "2024M04", "04/2024", "Apr 2024", "April, 2024", "Apr-24",
                                 "2024-Apr", "2024Q2", "2024-Q2", "Q2 2024", "2024-W14"}) {
    INFO(text);
    CHECK(parse_date(text, DateOrder::kUnknown) == parse_date("2024-04-01", DateOrder::kUnknown));
  }
}

TEST_CASE("a_pattern_is_followed_in_every_field") {
  using Example = std::pair<const char*, const char*>;
  for (const auto& [pattern, text] : {Example{"%Y-%d-%m %H:%M", "2024-05-03 14:07"},
                                      {"%d%m%Y %H%M", "05032024 1407"},
                                      {"%H:%M %d/%m/%y", "14:07 05/03/24"},
                                      {"%Y.%j %I.%M %p", "2024.065 02.07 PM"},
                                      {"%d %m %Y %Hh%M %Z", "05 03 2024 15h07 CET"},
                                      {"%-m_%-d_%Y %H:%M:%S.%f %z", "3_5_2024 09:07:00.000 -0500"}}) {
    INFO(pattern);
    CHECK(read_date(text, make_date_style(pattern, "")).instant == parse_date("2024-03-05 14:07", DateOrder::kUnknown));
  }
  CHECK(!read_date("123456", make_date_style("%Y%m%d", "")).instant);
}

TEST_CASE("an_amount_is_the_number_that_it_displays") {
  using Example = std::pair<const char*, double>;
  for (const auto& [text, value] : {Example{"$1,234.5", 1234.5},
                                    {"($7.10)", -7.1},
                                    {"$ (7.10)", -7.1},
                                    {"-£7", -7},
                                    {"$-7", -7},
                                    {"7.1-", -7.1},
                                    {"7.1 €", 7.1},
                                    {"USD 7", 7},
                                    {"$ -", 0},
                                    {"1.1%", 0.011},
                                    {"(57.3%)", -0.573}}) {
    INFO(text);
    CHECK(split_amount(text).value_or(Amount()).value(Decimal::kPoint) == value);
  }
}

}  // namespace trainer
