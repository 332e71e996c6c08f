// What exact TreeSHAP needs of a tree, whatever the row; shared by the CPU's code and the shader's.
//
// For one leaf, let each feature on its path have a share q (the part of the training rows that its splits
// there let through) and a flag s (whether the row passes them all), and write F(t) = q (1 - t) + s t.
// Shapley's weights are a beta integral, so feature i earns
//
//     value * integral over [0, 1] of  (s_i - q_i) / F_i(t) * product of all F(t).
//
// The integrand is a polynomial of degree below the number of features, so Gauss-Legendre quadrature with
// half that many points is exact. At each point one pass over the edges serves all leaves: going down keeps
// the product, and coming up sums value * product and credits it to the edge's feature. An edge that meets a
// feature again replaces the earlier edge's factor, and takes back its credit.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/model/model.h"

namespace trainer {

struct ShapEdge {
  u32 node = 0;  // where it starts
  u32 feature = 0;
  bool right = false;
  u32 depth = 0;             // of where it ends; 1 below the root
  u32 earlier_depth = 0;     // of the nearest edge above it with the same feature, or 0
  double earlier_share = 1;  // q at that edge
  double share = 0;          // this edge's own part of its node's rows
  u32 climb = 0;             // 0 if it ends at a node; at a leaf, how many edges are then finished
  double leaf_value = 0;
};

struct ShapTree {
  std::vector<ShapEdge> edges;  // depth first, each before those below it
  u32 depth = 0;
  u32 point_count = 0;
  double mean = 0;  // of the leaf values, over the training rows
};

struct QuadraturePoint {
  double place = 0;  // t
  double weight = 0;
};

struct ShapPaths {
  explicit ShapPaths(const Model& model);

  std::vector<ShapTree> trees;
  std::vector<std::vector<QuadraturePoint>> rules;  // by point count; filled where a tree needs it
  std::vector<double> biases;                       // by class: the mean raw score
  u32 depth = 0;                                    // of the deepest tree
};

// An edge at one point, as linear functions of two flags: s at the earlier edge, and s at this one.
// The product is multiplied by  ratio + earlier * ratio_earlier + own * ratio_own,  which is at most 1,
// and the sum below the edge is credited times  earlier * credit_earlier + own * credit_own.
struct EdgeFactors {
  double ratio;
  double ratio_earlier;
  double ratio_own;
  double credit_earlier;
  double credit_own;
};

EdgeFactors edge_factors(const ShapEdge& edge, const QuadraturePoint& point);

}  // namespace trainer
