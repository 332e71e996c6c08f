// The attributes of ONNX's two tree operators.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/model/formats/onnx_graph.h"
#include "engine/model/tree.h"

namespace trainer::onnx {

// In both, a node's `feature` is its column of the operator's input, and zero_is_missing is not read.
std::vector<Attribute> tree_ensemble(std::span<const Tree> trees, std::size_t class_count);
std::vector<Attribute> tree_ensemble_regressor(std::span<const Tree> trees, std::size_t class_count);

}  // namespace trainer::onnx
