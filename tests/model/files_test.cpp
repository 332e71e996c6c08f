#include <catch2/catch.hpp>

#include <optional>
#include <random>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/base/sections.h"
#include "engine/model/describe.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/import.h"
#include "engine/model/model_file.h"
#include "tests/model/evaluator_checks.h"

namespace trainer {
namespace {

constexpr std::size_t kHeaderBytes = 36;

Model small_model() { return random_model({.feature_count = 3, .class_count = 2, .round_count = 1, .leaf_count = 5}); }

// Nothing if the bytes are refused as bad data; any other fault fails the test.
std::optional<Model> try_reading(Model (*read)(std::string_view, const std::string&), std::string_view bytes) {
  try {
    return read(bytes, "file");
  } catch (const Error& error) {
    if (error.fault() != Fault::kData || !std::string_view(error.what()).starts_with("file")) throw;
    return std::nullopt;
  }
}

// Changes one byte at a time. Whatever is still accepted must then work.
template <typename Read>
void check_mutations(const std::string& original, std::string_view alphabet, const Read& read) {
  set_quiet(true);
  std::mt19937 random(1);
  std::size_t accepted = 0;
  for (std::size_t place = 0; place < original.size(); ++place) {
    std::string bytes = original;
    bytes[place] = alphabet[random() % alphabet.size()];
    const std::optional<Model> model = read(bytes);
    if (!model) continue;
    ++accepted;
    CAPTURE(place, bytes[place]);
    CHECK(decode_model(encode_model(*model), "copy").trees.size() == model->trees.size());
    CHECK_FALSE((describe_model(*model).empty() || export_json(*model).empty()));
    check_against_plain_walk(*model, *make_cpu_evaluator(*model), 3);
  }
  CHECK((accepted > 0 && accepted < original.size()));
}

TEST_CASE("a_model_survives_its_file") {
  const Model model = random_model({.class_count = 3});
  const Model copy = decode_model(encode_model(model), "file");
  CHECK((copy.trees == model.trees && copy.base_scores == model.base_scores && copy.parameters == model.parameters));
  CHECK(export_json(copy) == export_json(model));
}

TEST_CASE("format_1_opens_whole") {
  const std::string old_bytes = read_file("tests/model/fixtures/format-1.bin");
  const Model model = decode_model(old_bytes, "file");
  ByteWriter core;
  write_schema_core(core, model.schema);
  // Format 2 adds the schema's version and two empty lists of sections.
  const std::string no_sections(sizeof(u64), '\0');
  CHECK((encode_model(model).substr(kHeaderBytes + sizeof(u32)) ==
         core.bytes() + no_sections + old_bytes.substr(kHeaderBytes + core.bytes().size()) + no_sections));
}

TEST_CASE("a_section_of_a_later_program_is_refused") {
  std::string body = encode_model(small_model()).substr(kHeaderBytes);
  body.resize(body.size() - sizeof(u64));
  SectionWriter sections;
  sections.add("later").put_flag(true);
  ByteWriter writer;
  sections.write(writer);
  CHECK_THROWS_WITH(decode_model(seal_model_body(body + writer.bytes()), "file"), Catch::Contains("newer trainer"));
}

TEST_CASE("every_cut_and_every_flipped_bit_is_refused") {
  std::string bytes = encode_model(small_model());
  std::size_t accepted = 0;
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    accepted += try_reading(decode_model, bytes.substr(0, place)) ? 1 : 0;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = bytes;
      flipped[place] = static_cast<char>(flipped[place] ^ (1 << bit));
      accepted += try_reading(decode_model, flipped) ? 1 : 0;
    }
  }
  CHECK(accepted == 0);
}

TEST_CASE("a_later_format_and_other_files_get_advice") {
  std::string bytes = encode_model(small_model());
  bytes[16] = 3;
  CHECK_THROWS_WITH(decode_model(bytes, "file"), Catch::Contains("newer trainer"));
  CHECK_THROWS_WITH(decode_model("tree\n", "file"), Catch::Contains("trainer import"));
  CHECK_THROWS_WITH(import_model(bytes, "file"), Catch::Contains("needs no import"));
}

TEST_CASE("damage_under_a_valid_checksum_is_refused_or_harmless") {
  using namespace std::string_view_literals;
  check_mutations(encode_model(small_model()).substr(kHeaderBytes), "\x00\x01\x04\x7f\x80\xff"sv,
                  [](const std::string& body) { return try_reading(decode_model, seal_model_body(body)); });
}

TEST_CASE("damaged_imports_are_refused_or_harmless") {
  const std::string text = GENERATE(export_lightgbm(small_model()), read_file("tests/model/fixtures/xgboost.json"));
  check_mutations(text, "0129-. \"\n", [](const std::string& bytes) {
    return try_reading([](std::string_view file, const std::string& name) { return import_model(file, name); }, bytes);
  });
}

}  // namespace
}  // namespace trainer
