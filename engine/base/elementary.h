// Powers and logarithms with the same digits on every machine, since they do without libm.
#pragma once

namespace trainer {

// Within 2 units in the last place.
double portable_exp(double x);
// Within 2^-51 times the larger of 1 and the result. `x` is positive and finite.
double portable_log(double x);
// log(1 + y) for y in [0, 1].
double log_one_plus(double y);

}  // namespace trainer
