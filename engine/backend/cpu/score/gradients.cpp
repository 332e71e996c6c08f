#include "engine/backend/cpu/score/gradients.h"

#include <numeric>
#include <vector>

#include "engine/backend/cpu/score/kernels.h"
#include "engine/backend/cpu/score/vectorized.h"
#include "shaders/common/objectives/list.h"
#include "shaders/common/projection.h"

namespace trainer::cpu {
namespace {

// Valid until this thread's next call.
const i64* wide_labels(const SetSetup& set, std::size_t first, std::size_t count) {
  if (!set.labels.empty()) return &set.labels[first];
  thread_local std::vector<i64> labels;
  labels.assign(&set.byte_labels[first], &set.byte_labels[first] + count);
  return labels.data();
}

// With several classes, an output's label is whether the row is of its class.
template <auto gradient>
void fill_pointwise(const GradientPass& pass, RowRange rows) {
  for (u32 output = 0; output < pass.output_count; ++output) {
    const i64* labels = wide_labels(pass.train(), pass.label_at(output, rows.begin), rows.size());
    vectorized([rules = pass.setup.output_rules[output], scores = &pass.scores[pass.at(output, rows.begin)], labels,
                out = &pass.gradients[pass.at(output, rows.begin)], count = rows.size(), output,
                by_class = pass.setup.by_class] {
      for (std::size_t row = 0; row < count; ++row) {
        const i64 label = by_class ? i64{labels[row] == output} : labels[row];
        const GradientPair pair = stored_pair(rules, gradient(rules, scores[row], label));
        out[row].gradient = pair.gradient;
        out[row].hessian = pair.hessian;
      }
    });
  }
}

// Whether ScoreKernels::binary is the objective's twin.
bool has_binary_kernel(std::string_view name) { return name == "binary" || name == "multiclassova"; }

void fill_regression(const GradientPass& pass, RowRange rows) {
  for (u32 output = 0; output < pass.output_count; ++output) {
    const std::size_t first = pass.at(output, rows.begin);
    score_kernels().regression(pass.setup.output_rules[output], &pass.scores[first],
                               wide_labels(pass.train(), pass.label_at(output, rows.begin), rows.size()),
                               pass.gradients.subspan(first, rows.size()));
  }
}

void fill_binary(const GradientPass& pass, RowRange rows) {
  for (u32 output = 0; output < pass.output_count; ++output) {
    const std::size_t first = pass.at(output, rows.begin);
    score_kernels().binary(pass.setup.rules, &pass.scores[first],
                           &pass.train().byte_labels[pass.label_at(output, rows.begin)],
                           pass.setup.by_class ? output : 1, pass.gradients.subspan(first, rows.size()));
  }
}

// Replaces one output's pairs with change(pair, index in the range).
template <typename Change>
void change_pairs(const GradientPass& pass, u32 output, RowRange rows, Change change) {
  vectorized([pairs = &pass.gradients[pass.at(output, rows.begin)], count = rows.size(), change] {
    for (std::size_t row = 0; row < count; ++row) {
      const GradientPair pair = change(make_pair_of(pairs[row].gradient, pairs[row].hessian), row);
      pairs[row].gradient = pair.gradient;
      pairs[row].hessian = pair.hessian;
    }
  });
}

// Valid until this thread's next call.
const u32* row_numbers(const Dataset& data, RowRange rows) {
  if (!data.row_numbers.empty()) return &data.row_numbers[rows.begin];
  thread_local std::vector<u32> numbers;
  numbers.resize(rows.size());
  std::iota(numbers.begin(), numbers.end(), data.row_number(rows.begin));
  return numbers.data();
}

}  // namespace

void add_leaves(std::span<i64> scores, const u16* leaves, const i64* leaf_values) {
  // Scalar on purpose: gathering the values into vectors takes longer.
#pragma GCC unroll 4
  for (std::size_t row = 0; row < scores.size(); ++row) {
    const i64 sum = scores[row] + leaf_values[leaves[row]];
    scores[row] = sum;
    if (static_cast<u64>(sum + kScoreLimit) > 2 * kScoreLimit) [[unlikely]]
      scores[row] = saturated(sum);
  }
}

void pointwise_gradients(const GradientPass& pass, RowRange rows) {
  if (!pass.train().byte_labels.empty() && has_binary_kernel(objectives()[pass.setup.code].name)) {
    fill_binary(pass, rows);
    return;
  }
  if (objectives()[pass.setup.code].name == "regression") return fill_regression(pass, rows);
#define FILL_POINTWISE(number, name) \
  if (pass.setup.code == (number)) fill_pointwise<name##_gradient>(pass, rows);
  POINTWISE_OBJECTIVES(FILL_POINTWISE)
}

void softmax_gradients(const GradientPass& pass, RowRange rows) {
  thread_local std::vector<i64> best;
  thread_local std::vector<u32> classes;
  const std::size_t count = rows.size();
  best.assign(count, -kScoreLimit);
  for (u32 output = 0; output < pass.output_count; ++output) {
    vectorized([count, scores = &pass.scores[pass.at(output, rows.begin)], most = best.data()] {
      for (std::size_t row = 0; row < count; ++row) most[row] = max(i64{most[row]}, i64{scores[row]});
    });
  }
  classes.resize(count);
  for (std::size_t row = 0; row < count; ++row) classes[row] = static_cast<u32>(pass.train().label(rows.begin + row));
  score_kernels().softmax(pass.setup.rules, {count, pass.output_count, pass.at(1, 0), &pass.scores[rows.begin],
                                             best.data(), classes.data(), &pass.gradients[rows.begin]});
}

void cox_gradients(const GradientPass& pass, RowRange rows, const Real* risks, const Real* hazards) {
  vectorized([=, rules = pass.setup.rules, labels = pass.train().labels.data(), out = pass.gradients.data()] {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      out[row] = stored_pair(rules, cox_gradient(risks[row], labels[row], hazards[period_of(labels[row])]));
    }
  });
}

void sum_risks(const GradientPass& pass, RowRange rows, Real* risks, u64* sums) {
  const u32* weights = pass.setup.weights.empty() ? nullptr : pass.setup.weights.data();
  vectorized([=, scores = pass.scores.data(), labels = pass.train().labels.data()] {
    score_kernels().relative_risks(scores + rows.begin, {risks + rows.begin, rows.size()});
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const Real risk = weights == nullptr ? risks[row] : real_multiply(risks[row], real_from_stored(weights[row]));
      u64* own = sums + std::size_t{period_of(labels[row])} * kLimbCount;
      for (u32 limb = 0; limb < kLimbCount; ++limb) own[limb] += limb_of(risk, kRiskShift, limb);
    }
  });
}

void weigh_and_bag(const GradientPass& pass, RowRange rows) {
  const ScoringSetup& setup = pass.setup;
  for (u32 output = 0; output < pass.output_count && !setup.weights.empty(); ++output) {
    const u32* weights = &setup.weights[output * setup.weight_stride + rows.begin];
    change_pairs(pass, output, rows, [=](GradientPair pair, std::size_t row) { return weighted(pair, weights[row]); });
  }
  const Bag bag = setup.sampling.bag(pass.round);
  if (keeps_all(bag)) return;
  const u32* numbers = row_numbers(pass.train().data, rows);
  if (is_balanced(bag)) {
    const u8* labels = &pass.train().byte_labels[rows.begin];
    change_pairs(pass, 0, rows,
                 [=](GradientPair pair, std::size_t row) { return bagged(pair, bag, numbers[row], labels[row] != 0); });
    return;
  }
  for (u32 output = 0; output < pass.output_count; ++output) {
    change_pairs(pass, output, rows,
                 [=](GradientPair pair, std::size_t row) { return bagged(pair, bag, numbers[row], false); });
  }
}

void find_importances(const GradientPass& pass, RowRange rows, std::span<u32> importances) {
  const std::span<u32> sums = importances.subspan(rows.begin, rows.size());
  std::fill(sums.begin(), sums.end(), 0);
  for (u32 output = 0; output < pass.output_count; ++output) {
    vectorized([sums, pairs = &pass.gradients[pass.at(output, rows.begin)]] {
      for (std::size_t row = 0; row < sums.size(); ++row) {
        sums[row] = goss_importance(sums[row], make_pair_of(pairs[row].gradient, pairs[row].hessian));
      }
    });
  }
}

void sample_minor_rows(const GradientPass& pass, RowRange rows, std::span<const u32> importances, u32 threshold) {
  const Sampling& sampling = pass.setup.sampling;
  const auto sample = [threshold, bag = sampling.goss_bag(pass.round), amplifier = sampling.goss.amplifier,
                       numbers = row_numbers(pass.train().data, rows),
                       importance = &importances[rows.begin]](GradientPair pair, std::size_t row) {
    const GradientPair minor = goss_minor(pair, bag, numbers[row], amplifier);
    const bool major = importance[row] >= threshold;
    return make_pair_of(major ? pair.gradient : minor.gradient, major ? pair.hessian : minor.hessian);
  };
  for (u32 output = 0; output < pass.output_count; ++output) change_pairs(pass, output, rows, sample);
}

void project_gradients(const GradientPass& pass, RowRange rows, std::span<const u32> factors,
                       std::span<GradientPair> displaced, GradientPair& largest) {
  thread_local std::vector<i64> sums;
  sums.assign(2 * rows.size(), 0);
  score_kernels().project({rows.size(), factors, pass.at(1, 0), &pass.gradients[rows.begin]}, sums.data());
  largest = vectorized([=, pairs = pass.gradients.data(), own = sums.data(), count = pass.output_count] {
    GradientPair found = largest;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      displaced[row] = pairs[row];
      pairs[row] = projected_pair(pairs[row], own[2 * (row - rows.begin)], own[2 * (row - rows.begin) + 1], count);
      found = widened(found, pairs[row]);
    }
    return found;
  });
}

void find_largest(const GradientPass& pass, RowRange rows, std::span<GradientPair> largest) {
  for (u32 output = 0; output < pass.output_count; ++output) {
    largest[output] =
        score_kernels().widened_by(largest[output], pass.gradients.subspan(pass.at(output, rows.begin), rows.size()));
  }
}

}  // namespace trainer::cpu
