#include "engine/objective/metrics/metric_setup.h"

#include <limits>
#include <stdexcept>

#include "engine/objective/metrics/counted.h"
#include "engine/objective/metrics/dcg.h"
#include "engine/objective/numbers.h"
#include "engine/objective/over_rows.h"
#include "engine/objective/weights.h"

namespace trainer {
namespace {

// The mark of a query's greatest gain.
constexpr double kFullGain = 0x1p30;

class MetricPlanner {
 public:
  MetricPlanner(const ScoringPlan& plan, u32 set)
      : plan_(plan),
        setup_(*plan.setup),
        set_(setup_.sets[set]),
        data_(set_.data),
        weights_(scale_weights(data_.weights).weights) {}

  SetMetrics plan() && {
    for (const Metric& metric : plan_.metrics) {
      if (metric.on_host()) continue;
      MetricSetup result;
      result.code = metric.code();
      result.rules = setup_.loss_rules;
      result.rules.label_form = set_.label_form;
      result.rules.parameter = real_of(metric.parameter);
      if (!result.is_ordered()) {
        plan_loss(result);
        if (result.code == kMetricAft) plan_aft(metric, result);
        if (result.code == kMetricCox) plan_cox(result);
      } else {
        result.marks = marks_for(metric);
        result.is_by_query() ? plan_queries(metric, result) : plan_curve(result);
      }
      result_.metrics.push_back(std::move(result));
    }
    return std::move(result_);
  }

 private:
  void plan_loss(MetricSetup& metric) {
    std::vector<u32>& stored = result_.weights;
    if (stored.empty())
      stored = map_rows(weights_.size(), [&](std::size_t row) { return stored_weight(weights_[row]); });
    metric.divisor = stored.empty() ? static_cast<double>(data_.row_count)
                                    : sum_over_rows(stored.size(), [&](std::size_t row) -> double {
                                        return std::bit_cast<float>(stored[row]);
                                      });
    metric.rules.shift = kTypicalTermBit - leading_exponent(typical_loss(metric));
    if (metric.code == kMetricR2) {
      ScoredRows rows;
      rows.labels = data_.labels;
      rows.weights = data_.weights;
      metric.offset = 1;
      metric.divisor *= -label_variance(rows);
    }
  }

  [[nodiscard]] double event_weight(std::size_t row) const {
    if (std::signbit(data_.labels[row])) return 0;
    return result_.weights.empty() ? 1 : std::bit_cast<float>(result_.weights[row]);
  }

  void plan_aft(const Metric& metric, MetricSetup& result) const {
    result.rules.parameter = real_of(1 / metric.parameter);
    const double log_scale = portable_log(metric.parameter);
    const auto of_label = [&](std::size_t row) {
      return event_weight(row) * (log_scale + portable_log(std::abs(data_.labels[row])));
    };
    result.offset = sum_over_rows(data_.row_count, of_label) / result.divisor;
  }

  // Risks are weighed as if the mean weight were 1.
  void plan_cox(MetricSetup& result) {
    if (data_.row_count == 0) return;
    result.offset = -portable_log(result.divisor / static_cast<double>(data_.row_count));
    result.divisor = sum_over_rows(data_.row_count, [&](std::size_t row) { return event_weight(row); });
    const ScoredRows rows{.scores = {}, .labels = data_.labels, .weights = {}, .group_starts = {}, .groups = {}};
    const std::vector<KeyedRow> order =
        Counted(rows).in_order(map_rows(data_.row_count, [&](std::size_t row) { return std::abs(data_.labels[row]); }));
    RiskOrder& risks = result_.risks;
    risks.event_weights = map_rows(
        order.size(), [&](std::size_t row) { return std::bit_cast<u32>(static_cast<float>(event_weight(row))); });
    risks.rows = map_rows(order.size(), [&](std::size_t place) { return order[place].row; });
    risks.tied_events.assign(order.size(), 0);
    for_each_run(order, [&](std::size_t begin, std::size_t end) {
      double events = 0;
      for (std::size_t place = begin; place < end; ++place) events += event_weight(order[place].row);
      risks.tied_events[end - 1] = real_of(events);
    });
  }

  [[nodiscard]] Real typical_loss(const MetricSetup& metric) const {
    if (metric.code >= kMetricLogloss) return kRealOne;
    const auto worst = [&](LossRules rules, i64 least, i64 greatest) {
      return std::max(real_abs(row_loss(metric.code, rules, setup_.typical_score, least)),
                      real_abs(row_loss(metric.code, rules, setup_.typical_score, greatest)));
    };
    LossRules of_training = metric.rules;
    of_training.label_form = setup_.loss_rules.label_form;
    const Real typical = worst(of_training, setup_.least_label, setup_.greatest_label);
    if (set_.labels.empty()) return typical;
    // The set's own labels may lie so far out that their terms would not fit above the training set's.
    constexpr i32 kRoomBits = 30;
    const auto [least, greatest] = std::ranges::minmax(set_.labels);
    return std::max(typical, real_scale(worst(metric.rules, least, greatest), -kRoomBits));
  }

  void plan_curve(MetricSetup& metric) const {
    MarkSums sums{};
    for (const Mark& mark : result_.marks[metric.marks]) sums = {sums.hits + mark.hit, sums.misses + mark.miss};
    const auto hits = static_cast<double>(sums.hits);
    metric.divisor = metric.code == kMetricAuc ? 2 * hits * static_cast<double>(sums.misses) : hits;
    metric.rules.shift = kTypicalTermBit - exponent_of(metric.divisor);
  }

  [[nodiscard]] std::size_t query_count() const {
    return data_.group_starts.empty() ? 0 : data_.group_starts.size() - 1;
  }

  [[nodiscard]] std::span<const double> labels_of(std::size_t query) const {
    return data_.labels.subspan(data_.group_starts[query], data_.group_starts[query + 1] - data_.group_starts[query]);
  }

  [[nodiscard]] double greatest_gain(const Metric& metric, std::size_t query) const {
    double greatest = 0;
    for (const double label : labels_of(query)) greatest = std::max(greatest, label);
    return metric.label_gain[static_cast<std::size_t>(greatest)];
  }

  // What a query's terms add up to in its best order; 0 if it has no relevant row.
  [[nodiscard]] double best_sum(const Metric& metric, std::size_t query, std::span<const double> discounts) const {
    const std::span<const double> labels = labels_of(query);
    if (metric.code() == kMetricMap) {
      const auto relevant = std::count_if(labels.begin(), labels.end(), [](double label) { return label > 0; });
      return std::min<double>(static_cast<double>(relevant), metric.at);
    }
    const double best = best_dcg(labels, metric.label_gain, discounts);
    return best > 0 ? best / greatest_gain(metric, query) * kFullGain : 0;
  }

  void plan_queries(const Metric& metric, MetricSetup& result) const {
    result.at = std::min(metric.at, longest_query(data_.group_starts));
    const std::vector<double> discounts =
        result.code == kMetricNdcg
            ? portable_discounts(result.at)
            : map_rows(result.at, [](std::size_t place) { return 1 / static_cast<double>(place + 1); });
    result.discounts = {0};
    for (const double discount : discounts)
      result.discounts.push_back(result.discounts.back() + std::llrint(discount * 0x1p40));

    const std::vector<double> best =
        map_rows(query_count(), [&](std::size_t query) { return best_sum(metric, query, discounts); });
    for (std::size_t query = 0; query < query_count(); ++query) {
      double weight = 0;
      for (u32 row = data_.group_starts[query]; row < data_.group_starts[query + 1]; ++row) weight += weights_[row];
      weight /= static_cast<double>(std::max<std::size_t>(labels_of(query).size(), 1));
      result.factors.push_back(best[query] > 0 ? real_of(weight / best[query]) : 0);
      result.offset += best[query] > 0 ? 0 : weight;
      result.divisor += weight;
    }
    result.offset /= result.divisor;
    result.rules.shift = kTypicalTermBit;
  }

  [[nodiscard]] std::vector<Mark> gain_marks(const Metric& metric) const {
    std::vector<Mark> marks;
    for (std::size_t query = 0; query < query_count(); ++query) {
      const double greatest = greatest_gain(metric, query);
      for (const double label : labels_of(query)) {
        const double gain = metric.label_gain[static_cast<std::size_t>(label)];
        marks.push_back({gain > 0 ? static_cast<u32>(std::llrint(gain / greatest * kFullGain)) : 0, 0});
      }
    }
    return marks;
  }

  [[nodiscard]] std::vector<Mark> hit_marks(bool weighed) const {
    return map_rows(data_.row_count, [&](std::size_t row) {
      const u32 weight = weighed && !weights_.uniform() ? whole_weight(weights_[row]) : 1;
      return data_.labels[row] > 0 ? Mark{weight, 0} : Mark{0, weight};
    });
  }

  // Metrics of one kind share their marks.
  u32 marks_for(const Metric& metric) {
    const u32 kind = metric.code() == kMetricAveragePrecision ? kMetricAuc : metric.code();
    const auto index = static_cast<u32>(std::find(kinds_.begin(), kinds_.end(), kind) - kinds_.begin());
    if (index == kinds_.size()) {
      kinds_.push_back(kind);
      result_.marks.push_back(kind == kMetricNdcg ? gain_marks(metric) : hit_marks(kind == kMetricAuc));
    }
    return index;
  }

  const ScoringPlan& plan_;
  const ScoringSetup& setup_;
  const SetSetup& set_;
  const Dataset& data_;
  Weights weights_;
  std::vector<u32> kinds_;
  SetMetrics result_;
};

}  // namespace

double MetricSetup::value(const Total& total) const {
  if (!(std::abs(divisor) > 0)) return std::numeric_limits<double>::quiet_NaN();
  // After the carries equal totals have equal limbs, and so round alike.
  std::array limbs = total.limbs;
  for (u32 limb = 0; limb + 1 < kLimbCount; ++limb) {
    limbs[limb + 1] += limbs[limb] >> kLimbBits;
    limbs[limb] &= kLimbMask;
  }
  double sum = 0;
  for (u32 limb = kLimbCount; limb-- > 0;) sum = std::ldexp(sum, kLimbBits) + static_cast<double>(limbs[limb]);
  const double mean = offset + std::ldexp(sum, -rules.shift) / divisor;
  return code == kMetricRmse ? std::sqrt(mean) : mean;
}

SetMetrics plan_metrics(const ScoringPlan& plan, u32 set) {
  if (set == 0 && plan.setup->sets.front().data.labels.empty())
    throw std::logic_error("the set has no labels to judge");
  return MetricPlanner(plan, set).plan();
}

std::span<const ScoringPlan> plans_by_label(const ScoringPlan& plan) {
  return plan.setup->by_label ? plan.setup->label_plans : std::span(&plan, 1);
}

std::vector<double> mean_by_metric(const std::vector<std::vector<double>>& values) {
  std::vector<double> means = values.front();
  for (const std::vector<double>& more : std::span(values).subspan(1)) means = AddEach()(std::move(means), more);
  for (double& mean : means) mean /= static_cast<double>(values.size());
  return means;
}

}  // namespace trainer
