// Every objective. To add one whose gradient depends on its own row alone, write NAME.h with NAME_gradient, add
// NAME_recipe to engine/objective/recipe.cpp, and name it here.
#ifndef SHADERS_COMMON_OBJECTIVES_LIST_H
#define SHADERS_COMMON_OBJECTIVES_LIST_H

#include "shaders/common/objectives/aft.h"
#include "shaders/common/objectives/binary.h"
#include "shaders/common/objectives/cox.h"
#include "shaders/common/objectives/cross_entropy.h"
#include "shaders/common/objectives/fair.h"
#include "shaders/common/objectives/gamma.h"
#include "shaders/common/objectives/huber.h"
#include "shaders/common/objectives/lambdarank.h"
#include "shaders/common/objectives/mape.h"
#include "shaders/common/objectives/multiclass.h"
#include "shaders/common/objectives/multiclassova.h"
#include "shaders/common/objectives/poisson.h"
#include "shaders/common/objectives/quantile.h"
#include "shaders/common/objectives/rank_xendcg.h"
#include "shaders/common/objectives/regression.h"
#include "shaders/common/objectives/regression_l1.h"
#include "shaders/common/objectives/tweedie.h"

// The numbers only choose a shader's code; no file stores them.
// clang-format off
#define POINTWISE_OBJECTIVES(X) \
  X(0u, regression) \
  X(1u, regression_l1) \
  X(2u, huber) \
  X(3u, fair) \
  X(4u, quantile) \
  X(5u, mape) \
  X(6u, poisson) \
  X(7u, gamma) \
  X(8u, tweedie) \
  X(9u, binary) \
  X(10u, cross_entropy) \
  X(11u, multiclassova) \
  X(12u, aft)
// clang-format on

// Each of these has its own Shape, and its own passes in each Scorer.
#define OTHER_OBJECTIVES(X) X(multiclass) X(lambdarank) X(rank_xendcg) X(cox)

#endif
