#include "engine/model/formats/onnx_graph.h"

#include <protozero/pbf_writer.hpp>

#include "engine/base/error.h"

namespace trainer::onnx {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

constexpr std::string_view kMlDomain = "ai.onnx.ml";
constexpr std::string_view kMlMark = "ml.";
constexpr std::size_t kMostFileBytes = (std::size_t{1} << 31) - 1;  // protobuf's limit

struct ModelField {
  static constexpr pbf_tag_type kIrVersion = 1, kProducer = 2, kGraph = 7, kOpset = 8, kMetadata = 14;
};
struct GraphField {
  static constexpr pbf_tag_type kNode = 1, kName = 2, kInput = 11, kOutput = 12;
};
struct NodeField {
  static constexpr pbf_tag_type kInput = 1, kOutput = 2, kOperation = 4, kAttribute = 5, kDomain = 7;
};
struct TensorField {
  static constexpr pbf_tag_type kDims = 1, kType = 2, kTexts = 6, kRaw = 9;
};
struct AttributeField {
  static constexpr pbf_tag_type kName = 1, kInt = 3, kTensor = 5, kFloats = 7, kInts = 8, kTexts = 9, kKind = 20;
};
enum class AttributeKind : std::uint8_t { kInt = 2, kTensor = 4, kFloats = 6, kInts = 7, kTexts = 8 };

void add_text(pbf_writer& writer, pbf_tag_type field, std::string_view text) {
  writer.add_string(field, text.data(), text.size());
}

Tensor start_tensor(Type type, std::size_t count) {
  Tensor tensor;
  pbf_writer writer(tensor.bytes);
  writer.add_uint64(TensorField::kDims, count);
  writer.add_int32(TensorField::kType, static_cast<int>(type));
  return tensor;
}

template <typename T>
Tensor raw_tensor(std::span<const T> values, Type type) {
  Tensor tensor = start_tensor(type, values.size());
  pbf_writer(tensor.bytes)
      .add_bytes(TensorField::kRaw, reinterpret_cast<const char*>(values.data()), values.size_bytes());
  return tensor;
}

std::string start_attribute(std::string_view name, AttributeKind kind) {
  std::string bytes;
  pbf_writer writer(bytes);
  add_text(writer, AttributeField::kName, name);
  writer.add_int32(AttributeField::kKind, static_cast<int>(kind));
  return bytes;
}

// A ValueInfoProto. Its nested messages number their few fields 1 and 2.
std::string describe_value(const std::string& name, Type type, std::size_t width) {
  std::string bytes;
  pbf_writer value(bytes);
  value.add_string(1, name);
  {
    pbf_writer type_message(value, 2);
    pbf_writer tensor_type(type_message, 1);
    tensor_type.add_int32(1, static_cast<int>(type));
    pbf_writer shape(tensor_type, 2);
    pbf_writer(shape, 1).add_string(2, "rows");
    pbf_writer(shape, 1).add_uint64(1, width);
  }
  return bytes;
}

void add_operator_set(pbf_writer& model, std::string_view domain, std::int64_t version) {
  pbf_writer set(model, ModelField::kOpset);
  add_text(set, 1, domain);
  set.add_int64(2, version);
}

}  // namespace

Tensor real_tensor(std::span<const double> values, Type type) {
  if (type == Type::kDouble) return raw_tensor(values, type);
  return raw_tensor<float>(std::vector<float>(values.begin(), values.end()), type);
}

Tensor byte_tensor(std::span<const std::uint8_t> values) { return raw_tensor(values, Type::kUint8); }

Tensor text_tensor(std::span<const std::string> values) {
  Tensor tensor = start_tensor(Type::kString, values.size());
  for (const std::string& value : values) pbf_writer(tensor.bytes).add_string(TensorField::kTexts, value);
  return tensor;
}

Attribute::Attribute(std::string_view name, std::int64_t value) : bytes(start_attribute(name, AttributeKind::kInt)) {
  pbf_writer(bytes).add_int64(AttributeField::kInt, value);
}

Attribute::Attribute(std::string_view name, std::span<const std::int64_t> values)
    : bytes(start_attribute(name, AttributeKind::kInts)) {
  pbf_writer(bytes).add_packed_int64(AttributeField::kInts, values.begin(), values.end());
}

Attribute::Attribute(std::string_view name, std::span<const float> values)
    : bytes(start_attribute(name, AttributeKind::kFloats)) {
  pbf_writer(bytes).add_packed_float(AttributeField::kFloats, values.begin(), values.end());
}

Attribute::Attribute(std::string_view name, std::span<const std::string> values)
    : bytes(start_attribute(name, AttributeKind::kTexts)) {
  for (const std::string& value : values) pbf_writer(bytes).add_string(AttributeField::kTexts, value);
}

Attribute::Attribute(std::string_view name, const Tensor& value)
    : bytes(start_attribute(name, AttributeKind::kTensor)) {
  pbf_writer(bytes).add_message(AttributeField::kTensor, value.bytes);
}

void Graph::add_input(const std::string& name, Type type) {
  pbf_writer(graph_).add_message(GraphField::kInput, describe_value(name, type, 1));
}

void Graph::add_output(const std::string& name, const std::string& value, Type type, std::size_t width) {
  add_node("Identity", {value}, {}, name);
  pbf_writer(graph_).add_message(GraphField::kOutput, describe_value(name, type, width));
}

void Graph::add_metadata(const std::string& key, const std::string& value) {
  pbf_writer model(metadata_);
  pbf_writer entry(model, ModelField::kMetadata);
  entry.add_string(1, key);
  entry.add_string(2, value);
}

std::string Graph::apply(std::string_view operation, const std::vector<std::string>& inputs,
                         std::span<const Attribute> attributes) {
  std::string output = fmt::format("{}{}_{}", kPrefix, operation, node_count_++);
  add_node(operation, inputs, attributes, output);
  return output;
}

void Graph::add_node(std::string_view operation, const std::vector<std::string>& inputs,
                     std::span<const Attribute> attributes, const std::string& output) {
  pbf_writer graph(graph_);
  pbf_writer node(graph, GraphField::kNode);
  for (const std::string& input : inputs) node.add_string(NodeField::kInput, input);
  node.add_string(NodeField::kOutput, output);
  if (operation.starts_with(kMlMark)) {
    operation.remove_prefix(kMlMark.size());
    add_text(node, NodeField::kDomain, kMlDomain);
  }
  add_text(node, NodeField::kOperation, operation);
  for (const Attribute& attribute : attributes) node.add_message(NodeField::kAttribute, attribute.bytes);
}

std::string Graph::encode(const Versions& versions) const {
  std::string graph = graph_;
  pbf_writer(graph).add_string(GraphField::kName, "trees");
  if (graph.size() > kMostFileBytes) fail(Fault::kData, "the model is too large for ONNX, whose files end at 2 GiB");
  std::string bytes;
  pbf_writer model(bytes);
  model.add_int64(ModelField::kIrVersion, versions.file);
  model.add_string(ModelField::kProducer, "trainer");
  model.add_message(ModelField::kGraph, graph);
  add_operator_set(model, "", versions.operators);
  add_operator_set(model, kMlDomain, versions.ml_operators);
  return bytes + metadata_;
}

}  // namespace trainer::onnx
