// Platt's and isotonic calibration. Both keep the order of the scores, give no probability of 0 or 1, and make the
// mean prediction of the held-out rows their share of positives.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/error.h"
#include "engine/objective/decision/fit.h"
#include "engine/objective/metrics/counted.h"

namespace trainer {
namespace {

// Scores that tell nothing, or mislead, are all but flattened; their order stays.
constexpr double kLeastSlope = 1e-6;
constexpr int kMostSteps = 100;
constexpr double kSettled = 1e-10;

// One class against the rest.
struct Outcomes {
  std::vector<double> targets;  // by row
  bool has_both = false;
};

// Platt's targets: as if one more row of each kind had been seen, so that rows which a score separates do not call
// for an infinite slope.
Outcomes outcomes_of(const ScoredRows& rows, const Counted& counted, std::size_t output) {
  Outcomes outcomes{.targets = map_rows(counted.size(), [&](std::size_t row) {
                      if (rows.scores_per_row == 1) return rows.labels[row];
                      return rows.labels[row] == static_cast<double>(output) ? 1.0 : 0.0;
                    })};
  std::vector<double>& targets = outcomes.targets;
  const auto count = [&](std::size_t row, double share) { return counted.weight(row) > 0 ? share : 0; };
  const double positives = sum_over_rows(counted.size(), [&](std::size_t row) { return count(row, targets[row]); });
  const double negatives = sum_over_rows(counted.size(), [&](std::size_t row) { return count(row, 1 - targets[row]); });
  outcomes.has_both = positives > 0 && negatives > 0;
  const double low = 1 / (negatives + 2);
  const double high = (positives + 1) / (positives + 2);
  for (double& target : targets) target = low + (high - low) * target;
  return outcomes;
}

double logistic(double x) { return 1 / (1 + portable_exp(-x)); }

// The x in [low, high] at which the rising function `excess` is 0, or the nearer end. `excess` gives its value and
// its derivative. Newton's steps, and halving where they would leave what is known to hold the root.
template <typename Excess>
double find_root(double low, double high, double x, const Excess& excess) {
  for (int step = 0; step < kMostSteps; ++step) {
    const auto [value, derivative] = excess(x);
    if (value == 0) break;
    (value > 0 ? high : low) = x;
    double next = x - value / derivative;
    if (std::abs(next - x) <= kSettled * std::abs(x)) break;
    if (!(next > low && next < high)) next = low / 2 + high / 2;
    if (high - low <= kSettled) break;
    x = next;
  }
  return x;
}

struct Tangent {
  double value = 0;
  double derivative = 0;
};

// Weighted sums over the rows, for the probabilities p = logistic(slope * x + intercept) and the targets t.
struct LogisticSums {
  double excess = 0;    // of p - t
  double excess_x = 0;  // of (p - t) x
  double spread = 0;    // of p (1 - p)
  double spread_x = 0;
  double spread_xx = 0;

  friend LogisticSums operator+(const LogisticSums& a, const LogisticSums& b) {
    return {a.excess + b.excess, a.excess_x + b.excess_x, a.spread + b.spread, a.spread_x + b.spread_x,
            a.spread_xx + b.spread_xx};
  }
};

// For each slope that is tried, the best intercept is found first. Both searches are then in one dimension, on a
// convex loss, and cannot go astray.
void add_logistic_fit(Decision& decision, const ScoredRows& rows, const Counted& counted, std::size_t output) {
  constexpr double kMostSlope = 1e4;
  const std::vector<double> targets = outcomes_of(rows, counted, output).targets;
  std::vector<double> xs = one_output(rows.scores, rows.scores_per_row, output);
  const double centre = counted.mean([&](std::size_t row) { return xs[row]; });
  for (double& x : xs) x = rows.sigmoid_slope * (x - centre);
  const double reach = max_over_rows(xs.size(), [&](std::size_t row) { return std::abs(xs[row]); });

  double intercept = 0;
  LogisticSums sums;
  const auto sum_at = [&](double slope, double shift) {
    return reduce_ranges<LogisticSums>(xs.size(), std::plus<>(), [&](std::size_t begin, std::size_t end) {
      LogisticSums some;
      for (std::size_t row = begin; row < end; ++row) {
        const double x = xs[row];
        const double p = logistic(slope * x + shift);
        const double excess = counted.weight(row) * (p - targets[row]);
        const double spread = counted.weight(row) * p * (1 - p);
        some = some + LogisticSums{excess, excess * x, spread, spread * x, spread * x * x};
      }
      return some;
    });
  };
  const auto settle_intercept = [&](double slope) {
    const double bound = slope * reach + 50;
    intercept = find_root(-bound, bound, std::clamp(intercept, -bound, bound), [&](double shift) {
      sums = sum_at(slope, shift);
      return Tangent{sums.excess, sums.spread};
    });
    return Tangent{sums.excess_x, sums.spread_xx - sums.spread_x * sums.spread_x / sums.spread};
  };
  const bool informs = settle_intercept(kLeastSlope).value < 0;
  const double slope = informs ? find_root(kLeastSlope, kMostSlope, 1, settle_intercept) : kLeastSlope;
  settle_intercept(slope);
  decision.slopes.push_back(slope);
  decision.intercepts.push_back(intercept / rows.sigmoid_slope - slope * centre);
}

// One slope for all classes and an intercept for each, improved by turns.
class SoftmaxFit {
 public:
  SoftmaxFit(const ScoredRows& rows, const Counted& counted)
      : rows_(rows), counted_(counted), width_(rows.scores_per_row), shares_(width_) {
    // As with Platt's targets, one row's worth is spread over all rows and classes.
    const auto row_count = static_cast<double>(counted.labels().size());
    doubt_ = 1 / (row_count + 1);
    for (std::size_t row = 0; row < counted.size(); ++row) {
      for (std::size_t output = 0; output < width_; ++output)
        shares_[output] += counted.weight(row) * target(row, output);
    }
  }

  Decision fit() && {
    constexpr int kMostTurns = 40;
    constexpr double kCloseEnough = 1e-4;
    decision_ = {.slopes = std::vector<double>(width_, 1), .intercepts = std::vector<double>(width_)};
    for (int turn = 0; turn < kMostTurns; ++turn) {
      const std::vector<double> sums = sum_rows();
      const double slope = decision_.slopes.front();
      const double step = sums[width_ + 1] > 0 ? sums[width_] / sums[width_ + 1] : 0;
      const double next = std::max(std::clamp(slope - step, slope / 2, slope * 2), kLeastSlope);
      std::ranges::fill(decision_.slopes, next);
      if (std::max(match_shares(), std::abs(next / slope - 1)) < kCloseEnough) break;
    }
    return std::move(decision_);
  }

 private:
  [[nodiscard]] double target(std::size_t row, std::size_t output) const {
    return doubt_ / static_cast<double>(width_) + (rows_.labels[row] == static_cast<double>(output) ? 1 - doubt_ : 0);
  }

  // By class, the sums of p and, from width_ + 2, of p (1 - p). Between them, the loss's two derivatives by the slope.
  [[nodiscard]] std::vector<double> sum_rows() const {
    return reduce_ranges<std::vector<double>>(counted_.size(), AddEach(), [&](std::size_t begin, std::size_t end) {
      std::vector<double> sums(2 * width_ + 2);
      std::vector<double> ps(width_);
      for (std::size_t row = begin; row < end; ++row) {
        const std::span<const double> xs = rows_.scores.subspan(row * width_, width_);
        std::ranges::copy(xs, ps.begin());
        decision_.predict(Transform::kSoftmax, 1, ps);
        double mean = 0;
        for (std::size_t output = 0; output < width_; ++output) mean += ps[output] * xs[output];
        for (std::size_t output = 0; output < width_; ++output) {
          const double weight = counted_.weight(row);
          const double x = xs[output] - mean;
          sums[output] += weight * ps[output];
          sums[width_] -= weight * target(row, output) * x;
          sums[width_ + 1] += weight * ps[output] * x * x;
          sums[width_ + 2 + output] += weight * ps[output] * (1 - ps[output]);
        }
      }
      return sums;
    });
  }

  // Half of Newton's step for each intercept, since the others move too. Returns the largest step.
  double match_shares() {
    const std::vector<double> sums = sum_rows();
    double largest = 0;
    for (std::size_t output = 0; output < width_; ++output) {
      const double spread = std::max(sums[width_ + 2 + output], 1e-300);
      const double step = std::clamp((shares_[output] - sums[output]) / spread / 2, -1.0, 1.0);
      decision_.intercepts[output] += step;
      largest = std::max(largest, std::abs(step));
    }
    return largest;
  }

  const ScoredRows& rows_;
  const Counted& counted_;
  std::size_t width_;
  std::vector<double> shares_;  // by class: the weighted sum of its targets
  double doubt_ = 0;
  Decision decision_;
};

// Neighbouring rows that share one probability.
struct Pool {
  double weight = 0;
  double x = 0;  // these two are means
  double y = 0;

  void take(const Pool& other) {
    const double share = other.weight / (weight + other.weight);
    *this = {weight + other.weight, x + (other.x - x) * share, y + (other.y - y) * share};
  }
};

// Pools adjacent violators: ascending in x, and strictly so in y.
std::vector<Pool> rising_pools(const Counted& counted, std::span<const double> xs, std::span<const double> targets) {
  std::vector<KeyedRow> order = counted.in_order(xs);
  std::ranges::reverse(order);
  std::vector<Pool> pools;
  for_each_run(order, [&](std::size_t begin, std::size_t end) {
    Pool pool;
    for (const KeyedRow& entry : std::span(order).subspan(begin, end - begin)) {
      pool.take({counted.weight(entry.row), xs[entry.row], targets[entry.row]});
    }
    for (; !pools.empty() && (pools.back().y >= pool.y || pools.back().x >= pool.x); pools.pop_back()) {
      pool.take(pools.back());
    }
    pools.push_back(pool);
  });
  return pools;
}

// The line runs through the pools' centres, not along their steps, so no two scores become a tie. That moves its mean
// a little, and a last factor on the odds moves it back.
Polyline isotonic_curve(const ScoredRows& rows, const Counted& counted, std::span<const double> xs,
                        std::size_t output) {
  constexpr double kEndRise = 0x1p-8;
  constexpr double kMostFactor = 16;
  const std::vector<double> targets = outcomes_of(rows, counted, output).targets;
  std::vector<Pool> pools = rising_pools(counted, xs, targets);
  if (pools.front().x > 0) pools.insert(pools.begin(), {0, 0, pools.front().y * (1 - kEndRise)});
  if (pools.back().x < 1)
    pools.push_back({0, 1, pools.back().y + std::min(pools.back().y, 1 - pools.back().y) * kEndRise});

  Polyline curve;
  for (const Pool& pool : pools) curve.xs.push_back(pool.x);
  const auto scale_odds = [&](double factor) {
    curve.ys.clear();
    for (const Pool& pool : pools) {
      const double y = factor * pool.y / (factor * pool.y + (1 - pool.y));
      curve.ys.push_back(curve.ys.empty() ? y : std::max(y, curve.ys.back()));
    }
  };
  const double wanted = counted.mean([&](std::size_t row) { return targets[row]; });
  scale_odds(find_root(1 / kMostFactor, kMostFactor, 1, [&](double factor) {
    scale_odds(factor);
    const std::vector<double> ps = map_rows(xs.size(), [&](std::size_t row) { return curve(xs[row]); });
    return Tangent{counted.mean([&](std::size_t row) { return ps[row]; }) - wanted,
                   counted.mean([&](std::size_t row) { return ps[row] * (1 - ps[row]); }) / factor};
  }));
  return curve;
}

// Dividing a row's values by their sum moves the classes' means, most of all the rare ones'. Scaling each class's curve
// by what its mean lacks, again and again, moves them back.
void balance_curves(std::vector<Polyline>& curves, const ScoredRows& rows, const Counted& counted,
                    std::span<const double> probabilities) {
  constexpr int kPasses = 30;
  const std::size_t width = curves.size();
  const std::vector<double> values =
      map_rows(probabilities.size(), [&](std::size_t place) { return curves[place % width](probabilities[place]); });
  std::vector<double> wanted(width);
  for (std::size_t row = 0; row < counted.size(); ++row) {
    wanted[static_cast<std::size_t>(rows.labels[row])] += counted.weight(row);
  }
  std::vector<double> factors(width, 1);
  for (int pass = 0; pass < kPasses; ++pass) {
    const auto sums =
        reduce_ranges<std::vector<double>>(counted.size(), AddEach(), [&](std::size_t begin, std::size_t end) {
          std::vector<double> some(width);
          for (std::size_t row = begin; row < end; ++row) {
            const double* own = &values[row * width];
            const double scale = counted.weight(row) / std::inner_product(factors.begin(), factors.end(), own, 0.0);
            for (std::size_t output = 0; output < width; ++output)
              some[output] += scale * factors[output] * own[output];
          }
          return some;
        });
    for (std::size_t output = 0; output < width; ++output) {
      factors[output] *= std::clamp(wanted[output] / sums[output], 0.5, 2.0);
    }
  }
  const double largest = std::ranges::max(factors);
  for (std::size_t output = 0; output < width; ++output) {
    for (double& y : curves[output].ys) y *= factors[output] / largest;
  }
}

}  // namespace

Decision fit_calibrator(Calibration method, const ScoredRows& rows, const std::string& place) {
  const Counted counted(rows);
  const std::size_t width = rows.scores_per_row;
  for (std::size_t output = 0; output < width; ++output) {
    if (outcomes_of(rows, counted, output).has_both) continue;
    fail(Fault::kData, "decision.calibrate needs rows of every class, and {} lacks one; hold out more rows", place);
  }
  if (method == Calibration::kPlatt && rows.transform == Transform::kSoftmax) return SoftmaxFit(rows, counted).fit();
  Decision decision;
  const std::vector<double> probabilities = predictions_of(rows);
  for (std::size_t output = 0; output < width; ++output) {
    if (method == Calibration::kPlatt) {
      add_logistic_fit(decision, rows, counted, output);
    } else {
      decision.curves.push_back(isotonic_curve(rows, counted, one_output(probabilities, width, output), output));
    }
  }
  if (decision.curves.size() > 1) balance_curves(decision.curves, rows, counted, probabilities);
  return decision;
}

}  // namespace trainer
