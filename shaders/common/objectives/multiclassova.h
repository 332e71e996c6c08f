// One binary model for each class. The label is 1 in the tree of the row's class, and 0 in the others.
#ifndef SHADERS_COMMON_OBJECTIVES_MULTICLASSOVA_H
#define SHADERS_COMMON_OBJECTIVES_MULTICLASSOVA_H

#include "shaders/common/objectives/binary.h"

SHARED_BEGIN

SHARED_FN GradientPair multiclassova_gradient(ObjectiveRules rules, i64 score, i64 label) {
  return binary_gradient(rules, score, label);
}

SHARED_END

#endif
