// Bagging and GOSS parameters, as bounds on 32-bit draws.
#include "engine/base/error.h"
#include "engine/objective/numbers.h"
#include "engine/objective/scoring_setup.h"

namespace trainer {
namespace {

u32 bound_for(double fraction) { return static_cast<u32>(std::clamp(fraction * 0x1p32 - 1, 0.0, 0x1p32 - 1)); }

Goss plan_goss(const TrainParams& params) {
  const double rest = 1 - params.top_rate;
  if (params.top_rate <= 0 || params.other_rate <= 0 || params.top_rate + params.other_rate > 1) {
    fail(Fault::kUsage, "top_rate is {} and other_rate is {}; GOSS needs both above 0, and their sum at most 1",
         params.top_rate, params.other_rate);
  }
  return {.first_round = static_cast<u32>(std::min(1 / params.learning_rate, 0x1p31)),
          .threshold_share = bound_for(rest),
          .minor_bound = bound_for(params.other_rate / rest),
          .amplifier = stored_from_real(real_of(rest / params.other_rate), 0)};
}

}  // namespace

Sampling plan_sampling(const TrainParams& params, const Objective& objective) {
  Sampling sampling;
  sampling.seed = static_cast<u64>(params.bagging_seed.value_or(params.seed));
  if (params.bagging_freq > 0) {
    const bool by_class =
        objective.reads("pos_bagging_fraction") && (params.pos_bagging_fraction < 1 || params.neg_bagging_fraction < 1);
    sampling.period = static_cast<u32>(params.bagging_freq);
    sampling.negative_bound = bound_for(by_class ? params.neg_bagging_fraction : params.bagging_fraction);
    sampling.positive_bound = bound_for(by_class ? params.pos_bagging_fraction : params.bagging_fraction);
  }
  if (params.data_sample_strategy == SampleStrategy::kGoss) {
    if (!keeps_all(sampling.bag(0))) {
      fail(Fault::kUsage, "data_sample_strategy = \"goss\" cannot be combined with bagging; remove bagging_freq");
    }
    sampling.goss = plan_goss(params);
  }
  return sampling;
}

}  // namespace trainer
