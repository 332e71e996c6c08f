// Just enough of ONNX to write a graph. Messages are encoded as they are made, by the field numbers of onnx.proto.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trainer::onnx {

enum class Type : std::uint8_t { kFloat = 1, kUint8 = 2, kInt64 = 7, kString = 8, kDouble = 11 };

// Tensors of one dimension.
struct Tensor {
  std::string bytes;
};
Tensor real_tensor(std::span<const double> values, Type type);  // kFloat or kDouble
Tensor byte_tensor(std::span<const std::uint8_t> values);
Tensor text_tensor(std::span<const std::string> values);

struct Attribute {
  Attribute(std::string_view name, std::int64_t value);
  Attribute(std::string_view name, std::span<const std::int64_t> values);
  Attribute(std::string_view name, std::span<const float> values);
  Attribute(std::string_view name, std::span<const std::string> values);
  Attribute(std::string_view name, const Tensor& value);

  std::string bytes;
};

// Values go by name, and every input and output has the shape [any number of rows, width].
class Graph {
 public:
  // The names that the graph makes up start with this.
  static constexpr std::string_view kPrefix = "trainer/";

  void add_input(const std::string& name, Type type);
  void add_output(const std::string& name, const std::string& value, Type type, std::size_t width);
  void add_metadata(const std::string& key, const std::string& value);

  // Each returns the name of its one result. An operator of the ai.onnx.ml domain is written "ml.NAME".
  std::string apply(std::string_view operation, const std::vector<std::string>& inputs,
                    std::span<const Attribute> attributes = {});
  std::string apply(std::string_view operation, const std::vector<std::string>& inputs, const Attribute& attribute) {
    return apply(operation, inputs, {&attribute, 1});
  }
  std::string constant(const Tensor& tensor) { return apply("Constant", {}, {"value", tensor}); }

  struct Versions {
    std::int64_t file;
    std::int64_t operators;
    std::int64_t ml_operators;
  };
  [[nodiscard]] std::string encode(const Versions& versions) const;

 private:
  void add_node(std::string_view operation, const std::vector<std::string>& inputs,
                std::span<const Attribute> attributes, const std::string& output);

  std::string graph_;
  std::string metadata_;
  std::size_t node_count_ = 0;
};

}  // namespace trainer::onnx
