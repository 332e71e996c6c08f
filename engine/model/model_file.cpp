#include "engine/model/model_file.h"

#include <algorithm>
#include <limits>
#include <utility>
#include "engine/base/atomic_file.h"
#include "engine/base/bytes.h"
#include "engine/base/checksum.h"
#include "engine/base/read_file.h"
#include "engine/base/sections.h"
#include "engine/model/formats/import.h"

namespace trainer {
namespace {

// The high byte and the line ends show at once a file that was passed through a text filter.
constexpr std::string_view kMagic = "\x89TRAINER MODEL\r\n";
constexpr u32 kVersion = 2;
constexpr std::size_t kHeaderBytes = kMagic.size() + sizeof(kVersion) + 2 * sizeof(u64);

constexpr u8 kMissingLeft = 1;
constexpr u8 kZeroIsMissing = 2;
constexpr u8 kCategorical = 4;

// The least that each takes in a file.
constexpr std::size_t kNodeBytes = 45;
constexpr std::size_t kTreeBytes = 32;
constexpr std::size_t kParameterBytes = 16;

void write_node(ByteWriter& writer, const Node& node) {
  writer.put(node.feature);
  writer.put(node.left);
  writer.put(node.right);
  writer.put<u8>((node.missing_left ? kMissingLeft : 0) | (node.zero_is_missing ? kZeroIsMissing : 0) |
                 (node.categorical() ? kCategorical : 0));
  if (node.categorical()) {
    writer.put_array(node.left_categories);
  } else {
    writer.put(node.threshold);
  }
  writer.put(node.gain);
  writer.put(node.value);
  writer.put(node.row_count);
}

Node read_node(ByteReader& reader) {
  Node node;
  node.feature = reader.get<u32>();
  node.left = reader.get<i32>();
  node.right = reader.get<i32>();
  const auto flags = reader.get<u8>();
  reader.require(flags <= (kMissingLeft | kZeroIsMissing | kCategorical), "a node has an unknown flag");
  node.missing_left = (flags & kMissingLeft) != 0;
  node.zero_is_missing = (flags & kZeroIsMissing) != 0;
  if ((flags & kCategorical) != 0) {
    node.left_categories = reader.get_array<u32>();
  } else {
    node.threshold = reader.get<double>();
  }
  node.gain = reader.get<double>();
  node.value = reader.get<double>();
  node.row_count = reader.get<u64>();
  return node;
}

void write_tree(ByteWriter& writer, const Tree& tree) {
  writer.put_count(tree.nodes.size());
  for (const Node& node : tree.nodes) write_node(writer, node);
  static_assert(sizeof(Leaf) == 24);
  for (const Leaf& leaf : tree.leaves) writer.put(leaf);
}

Tree read_tree(ByteReader& reader) {
  Tree tree;
  tree.nodes.resize(reader.get_count(kNodeBytes + sizeof(Leaf)));
  for (Node& node : tree.nodes) node = read_node(reader);
  tree.leaves.resize(tree.nodes.size() + 1);
  for (Leaf& leaf : tree.leaves) leaf = reader.get<Leaf>();
  return tree;
}

std::string encode_body(const Model& model) {
  ByteWriter writer;
  write_schema(writer, model.schema);
  writer.put_text(model.objective);
  writer.put_text(model.imported_from);
  writer.put(model.transform);
  writer.put(model.sigmoid_slope);
  writer.put(model.output_count);
  writer.put_flag(model.average);
  writer.put_array(model.base_scores);
  writer.put_count(model.parameters.size());
  for (const Parameter& parameter : model.parameters) {
    writer.put_text(parameter.name);
    writer.put_text(parameter.value);
  }
  writer.put_count(model.trees.size());
  for (const Tree& tree : model.trees) write_tree(writer, tree);
  SectionWriter sections;
  if (!model.decision.empty()) write_decision(sections.add("decision"), model.decision);
  if (!model.reference.empty()) write_reference(sections.add("reference"), model.reference);
  if (!model.quantiles.empty()) sections.add("quantiles").put_array(model.quantiles);
  if (model.has_linear_leaves()) {
    for (const Tree& tree : model.trees) write_linear_leaves(sections.add("linear"), tree.linear);
  }
  sections.write(writer);
  return writer.take();
}

SectionReaders section_readers(Model& model) {
  SectionReaders readers;
  readers["decision"] = [&](ByteReader& reader) { model.decision = read_decision(reader); };
  readers["reference"] = [&](ByteReader& reader) { model.reference = read_reference(reader, model.schema); };
  readers["quantiles"] = [&](ByteReader& reader) { model.quantiles = reader.get_array<double>(); };
  readers["linear"] = [&](ByteReader& reader) {
    for (Tree& tree : model.trees) tree.linear = read_linear_leaves(reader, tree.leaves.size());
  };
  return readers;
}

Model read_body(ByteReader& reader, u32 version) {
  Model model;
  model.schema = version == 1 ? read_schema_core(reader) : read_schema(reader);
  model.objective = reader.get_text();
  model.imported_from = reader.get_text();
  model.transform = reader.get<Transform>();
  model.sigmoid_slope = reader.get<double>();
  model.output_count = reader.get<u32>();
  model.average = reader.get_flag();
  model.base_scores = reader.get_array<double>();
  model.parameters.resize(reader.get_count(kParameterBytes));
  for (Parameter& parameter : model.parameters) {
    parameter.name = reader.get_text();
    parameter.value = reader.get_text();
  }
  model.trees.resize(reader.get_count(kTreeBytes));
  for (Tree& tree : model.trees) tree = read_tree(reader);
  if (version > 1) read_sections(reader, section_readers(model));
  if (version == 1 && !model.imported_from.empty()) read_cells_as_its_library(model);
  reader.require(reader.bytes_left() == 0, "bytes follow its end");
  return model;
}

[[noreturn]] void refuse_other_format(std::string_view bytes, const std::string& name) {
  std::string_view advice = "the model comes before the data, and `trainer train` writes one";
  if (bytes.empty()) advice = "it is empty";
  if (bytes.starts_with("tree") || bytes.starts_with('{') || bytes.starts_with("CBM1")) {
    advice = "`trainer import` converts the models of LightGBM, XGBoost and CatBoost";
  }
  if (bytes.starts_with("version https://git-lfs")) advice = "it is a Git LFS pointer, so run `git lfs pull`";
  fail(Fault::kData, "{} is not a trainer model; {}", name, advice);
}

// A reader that stands at the body's length, and the version.
std::pair<ByteReader, u32> read_header_start(std::string_view bytes, const std::string& name) {
  if (!bytes.starts_with(kMagic)) refuse_other_format(bytes, name);
  ByteReader reader(bytes.substr(kMagic.size()), name);
  const auto version = reader.get<u32>();
  if (version == 0 || version > kVersion) {
    fail(Fault::kData,
         "{} has model format {}, but this program reads up to {}; it is damaged, or needs a newer trainer", name,
         version, kVersion);
  }
  return {reader, version};
}

}  // namespace

std::string seal_model_body(std::string_view body) {
  ByteWriter writer;
  writer.put_raw(kMagic);
  writer.put(kVersion);
  writer.put_count(body.size());
  writer.put(checksum(body));
  writer.put_raw(body);
  return writer.take();
}

std::string encode_model(const Model& model) { return seal_model_body(encode_body(model)); }

Model decode_model(std::string_view bytes, const std::string& name) {
  auto [reader, version] = read_header_start(bytes, name);
  const auto body_bytes = reader.get<u64>();
  const auto expected_checksum = reader.get<u64>();
  reader.require(body_bytes == reader.bytes_left(),
                 fmt::format("it has {} bytes and should have {}", bytes.size(), kHeaderBytes + body_bytes));
  reader.require(checksum(bytes.substr(kHeaderBytes)) == expected_checksum, "its checksum does not match");
  Model model = read_body(reader, version);
  const std::string flaw = find_flaw(model);
  reader.require(flaw.empty(), flaw);
  return model;
}

std::string read_model_bytes(const std::string& path) {
  return read_file(path, [&](std::string_view start) {
    ByteReader reader = read_header_start(start, path).first;
    return kHeaderBytes + std::min<u64>(reader.get<u64>(), std::numeric_limits<i64>::max());
  });
}

Model load_model(const std::string& path) { return decode_model(read_model_bytes(path), path); }

void save_model(const Model& model, const std::string& path) { write_file(path, encode_model(model)); }

}  // namespace trainer
