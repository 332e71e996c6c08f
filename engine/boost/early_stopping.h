// The rule that ends training and picks the round to keep. It depends only on the watched values, in order.
#pragma once

#include <cmath>

#include "engine/params/train_params.h"
#include "shaders/common/portable.h"

namespace trainer {

class EarlyStopping {
 public:
  // Never stops.
  EarlyStopping() = default;
  EarlyStopping(const TrainParams& params, bool higher_is_better)
      : patience_(max(0, params.early_stopping_round)),
        min_delta_(params.early_stopping_min_delta),
        sign_(higher_is_better ? -1 : 1) {}

  // Takes one round's value. Only a strict improvement counts, and an undefined value is none.
  void observe(double value) {
    ++round_count_;
    if (patience_ == 0 || std::isnan(value)) return;
    if (best_round_ == 0 || best_loss_ - sign_ * value > min_delta_) {
      best_round_ = round_count_;
      best_loss_ = sign_ * value;
    }
  }

  [[nodiscard]] bool stopped() const { return best_round_ > 0 && round_count_ - best_round_ >= patience_; }
  // Counts from 1. The last round, if there is no rule or no value was ever defined.
  [[nodiscard]] u32 best_round() const { return best_round_ > 0 ? best_round_ : round_count_; }

 private:
  u32 patience_ = 0;
  double min_delta_ = 0;
  double sign_ = 1;
  u32 round_count_ = 0;
  u32 best_round_ = 0;
  double best_loss_ = 0;
};

}  // namespace trainer
