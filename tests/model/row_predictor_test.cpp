#include <catch2/catch.hpp>

#include "engine/base/vectors.h"
#include "engine/predict/cpu/row_predictor.h"
#include "tests/model/random_model.h"

namespace trainer {

TEST_CASE("a single row gets the digits of the plain walk") {
  // The last has so many splits that its rows walk.
  const std::vector<ModelShape> shapes = {{.leaf_count = 1},
                                          {.seed = 2, .round_count = 40, .leaf_count = 31},
                                          {.seed = 3, .class_count = 3, .leaf_count = 64},
                                          {.seed = 4, .leaf_count = 200},
                                          {.seed = 5, .leaf_count = 150, .chains = true},
                                          {.seed = 6, .feature_count = 60, .round_count = 1, .leaf_count = 600}};
  for (const ModelShape& shape : shapes) {
    Model model = random_model(shape);
    if (shape.seed == 2) model.imported_from = "xgboost";
    const RowPredictor predictor(model);
    const std::vector<double> values = random_rows(model, 200);
    for (const std::size_t vector_size : {16, 32, 64}) {
      limit_vector_bytes(vector_size);
      std::size_t wrong = 0;
      for (std::size_t row = 0; row < 200; ++row) {
        const std::span<const double> one = FeatureRows{values, 200}.slice(row, row + 1).values;
        std::vector<double> scores(shape.class_count);
        predictor.raw_scores(one, scores);
        wrong += scores == model.raw_scores(one) ? 0 : 1;
      }
      CHECK(wrong == 0);
    }
  }
}

}  // namespace trainer
