// Features that are weighted sums: ridge regressions on a text's terms and on numbers, and sums of two numbers.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/derive/lesson.h"
#include "engine/model/transform.h"

namespace trainer {
namespace {

using Vector = std::vector<double>;

constexpr u32 kFitsPerTarget = kLessonFolds + 1;
constexpr double kWordPenalty = 1;
constexpr double kLinearPenalty = 10;
// A term of one text alone would only remember that text.
constexpr u32 kLeastTexts = 2;
constexpr std::size_t kMostTerms = std::size_t{1} << 19;
// More rows hardly move a few dozen coefficients.
constexpr std::size_t kMostLinearRows = 50'000;

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

// Solves times(x) = residual by conjugate gradients. Ending early only shrinks x further, as the penalty does.
Vector solve(const std::function<Vector(const Vector&)>& times, Vector residual, int most_steps) {
  constexpr double kTolerance = 1e-5;
  Vector solution(residual.size());
  Vector direction = residual;
  double error = dot(residual, residual);
  const double enough = kTolerance * error;
  for (int step = 0; step < most_steps && error > enough; ++step) {
    const Vector product = times(direction);
    const double length = error / dot(direction, product);
    for (std::size_t i = 0; i < solution.size(); ++i) {
      solution[i] += length * direction[i];
      residual[i] -= length * product[i];
    }
    const double earlier = std::exchange(error, dot(residual, residual));
    for (std::size_t i = 0; i < solution.size(); ++i) direction[i] = residual[i] + error / earlier * direction[i];
  }
  std::ranges::transform(solution, solution.begin(), finite_sum);
  return solution;
}

// Fits each target once for each fold and once for all other rows. `score` gives the value at a place.
std::vector<FittedFeature> fit_by_folds(const Pool& pool, const Lesson& lesson, const std::string& name,
                                        const std::function<Derivation(const Target&, u32 fold)>& fit,
                                        const std::function<double(const Derivation&, u32 place)>& score) {
  std::vector<u8> folds(pool.row_count(), kLessonFolds);
  for (std::size_t row = 0; row < lesson.places.size(); ++row) folds[lesson.places[row]] = lesson.folds[row];
  std::vector<FittedFeature> features;
  for (const Target& target : lesson.targets) features.push_back({name + target.suffix, {}, Vector(folds.size())});
  parallel_for(features.size() * kFitsPerTarget, [&](std::size_t task) {
    FittedFeature& feature = features[task / kFitsPerTarget];
    const auto fold = static_cast<u32>(task % kFitsPerTarget);
    Derivation derivation = fit(lesson.targets[task / kFitsPerTarget], fold);
    for (u32 place = 0; place < folds.size(); ++place) {
      if (folds[place] == fold) feature.values[place] = score(derivation, place);
    }
    if (fold == kLessonFolds) feature.derivation = std::move(derivation);
  });
  return features;
}

// Each text is its terms' rarities, scaled to length 1. Rows with the same text are summed first.
class WordRegression {
 public:
  WordRegression(const TermMatrix& all, const Codes& codes, const Lesson& lesson) : codes_(codes), lesson_(lesson) {
    std::vector<bool> seen(codes.count);
    std::vector<u32> counts(all.hashes.size());
    double text_count = 0;
    for (const u32 place : lesson.places) {
      if (seen[codes.of_row[place]]) continue;
      seen[codes.of_row[place]] = true;
      ++text_count;
      for (const u32 term : all.terms_of(codes.of_row[place])) ++counts[term];
    }
    u32 least = kLeastTexts;
    if (counts.size() > kMostTerms) {
      std::vector<u32> ranked = counts;
      std::ranges::nth_element(ranked, ranked.begin() + kMostTerms, std::greater());
      least = max(least, ranked[kMostTerms] + 1);
    }
    Vocabulary vocabulary{.grams = all.grams};
    std::vector<u32> kept(counts.size(), kNone);
    for (std::size_t term = 0; term < counts.size(); ++term) {
      if (counts[term] < least) continue;
      kept[term] = static_cast<u32>(vocabulary.hashes.size());
      vocabulary.hashes.push_back(all.hashes[term]);
      vocabulary.rarities.push_back(1 + portable_log((text_count + 1) / (counts[term] + 1)));
    }
    matrix_.starts = {0};
    for (u32 level = 0; level < codes.count; ++level) {
      double squares = 0;
      for (const u32 term : all.terms_of(level)) {
        if (kept[term] == kNone) continue;
        matrix_.terms.push_back(kept[term]);
        squares += vocabulary.rarities[kept[term]] * vocabulary.rarities[kept[term]];
      }
      matrix_.starts.push_back(matrix_.terms.size());
      scales_.push_back(squares > 0 ? 1 / std::sqrt(squares) : 0);
    }
    vocabulary_ = std::make_shared<const Vocabulary>(std::move(vocabulary));
  }

  [[nodiscard]] Derivation fit(const Target& target, u32 fold) const {
    constexpr int kMostSteps = 30;
    const double mean = target.means[fold];
    Vector weights(codes_.count);
    Vector sums(codes_.count);
    for (std::size_t row = 0; row < lesson_.places.size(); ++row) {
      if (!lesson_.learns_from(fold, lesson_.folds[row])) continue;
      weights[codes_.of_row[lesson_.places[row]]] += lesson_.weights[row];
      sums[codes_.of_row[lesson_.places[row]]] += lesson_.weights[row] * (target.values[row] - mean);
    }
    const auto times = [&](const Vector& direction) {
      const Vector values = by_rarity(direction);
      Vector scores(weights.size());
      for (u32 level = 0; level < scores.size(); ++level) {
        if (weights[level] == 0) continue;
        double sum = 0;
        for (const u32 term : matrix_.terms_of(level)) sum += values[term];
        scores[level] = sum * scales_[level] * weights[level];
      }
      Vector product = spread(scores);
      for (std::size_t term = 0; term < product.size(); ++term) product[term] += kWordPenalty * direction[term];
      return product;
    };
    return {.kind = Derivation::Kind::kWords,
            .values = by_rarity(solve(times, spread(sums), kMostSteps)),
            .vocabulary = vocabulary_};
  }

  [[nodiscard]] double score(const Derivation& fitted, u32 place) const {
    return fitted.word_score(matrix_.terms_of(codes_.of_row[place]));
  }

 private:
  [[nodiscard]] Vector by_rarity(Vector by_term) const {
    std::ranges::transform(by_term, vocabulary_->rarities, by_term.begin(), std::multiplies());
    return by_term;
  }

  // The transposed matrix times `by_level`.
  [[nodiscard]] Vector spread(const Vector& by_level) const {
    Vector by_term(vocabulary_->hashes.size());
    for (u32 level = 0; level < by_level.size(); ++level) {
      const double share = by_level[level] * scales_[level];
      if (share == 0) continue;
      for (const u32 term : matrix_.terms_of(level)) by_term[term] += share;
    }
    return by_rarity(std::move(by_term));
  }

  const Codes& codes_;
  const Lesson& lesson_;
  TermMatrix matrix_;  // in the vocabulary's numbers
  Vector scales_;      // by level
  std::shared_ptr<const Vocabulary> vocabulary_;
};

// For a normal feature this is its standard deviation, and no outlier moves it.
double spread_of(const Feature& feature) {
  const Vector& edges = feature.edges;
  const std::size_t tail = edges.size() / 6;
  const double spread = edges.empty() ? 0 : edges[edges.size() - 1 - tail] / 2 - edges[tail] / 2;
  return spread > 0 ? spread : feature.summary.max / 2 - feature.summary.min / 2;
}

Derivation standard_sum(const Schema& schema, std::span<const u32> inputs) {
  Derivation sum{.kind = Derivation::Kind::kSum, .inputs = {inputs.begin(), inputs.end()}};
  for (const u32 input : inputs) {
    sum.centres.push_back(schema.features[input].summary.mean);
    sum.values.push_back(finite_sum(1 / spread_of(schema.features[input])));
  }
  return sum;
}

class Summer {
 public:
  Summer(const Pool& pool, std::span<const u32> inputs) {
    for (const u32 input : inputs) columns_.push_back(pool.numbers(input).data());
  }

  [[nodiscard]] double term(const Derivation& sum, std::size_t input, u32 place) const {
    return sum.sum_term(input, columns_[input][place]);
  }
  double operator()(const Derivation& sum, u32 place) const {
    double total = 0;
    for (std::size_t input = 0; input < columns_.size(); ++input) total += term(sum, input, place);
    return finite_sum(total);
  }

 private:
  std::vector<const double*> columns_;
};

}  // namespace

std::vector<FittedFeature> fit_words(Pool& pool, const Lesson& lesson, u32 feature) {
  const TermMatrix& terms = pool.terms(feature);
  const WordRegression regression(terms, pool.coded(feature).codes, lesson);
  return fit_by_folds(
      pool, lesson, pool.schema().features[feature].column + ".words",
      [&](const Target& target, u32 fold) { return regression.fit(target, fold); },
      [&](const Derivation& fitted, u32 place) { return regression.score(fitted, place); });
}

std::vector<FittedFeature> fit_linear(const Pool& pool, const Lesson& lesson, std::span<const u32> inputs) {
  constexpr std::size_t kMostNamed = 3;
  const Derivation standard = standard_sum(pool.schema(), inputs);
  const Summer summer(pool, inputs);
  const std::size_t width = inputs.size();
  const std::size_t stride = lesson.places.size() / kMostLinearRows + 1;
  Vector terms;  // [sampled row][input]
  std::array<Vector, kLessonFolds> products;
  products.fill(Vector(width * width));
  for (std::size_t row = 0; row < lesson.places.size(); row += stride) {
    for (std::size_t input = 0; input < width; ++input)
      terms.push_back(summer.term(standard, input, lesson.places[row]));
    const double* own = &terms[terms.size() - width];
    double* product = products[lesson.folds[row]].data();
    for (std::size_t i = 0; i < width; ++i) {
      const double weighted = lesson.weights[row] * own[i];
      for (std::size_t j = 0; j <= i; ++j) product[i * width + j] += weighted * own[j];
    }
  }
  const auto fit = [&](const Target& target, u32 fold) {
    const double mean = target.means[fold];
    Vector sums(width);
    for (std::size_t row = 0; row < lesson.places.size(); row += stride) {
      if (!lesson.learns_from(fold, lesson.folds[row])) continue;
      const double error = lesson.weights[row] * (target.values[row] - mean);
      for (std::size_t i = 0; i < width; ++i) sums[i] += error * terms[row / stride * width + i];
    }
    const auto times = [&](const Vector& direction) {
      Vector result = direction;
      for (double& value : result) value *= kLinearPenalty;
      for (u32 other = 0; other < kLessonFolds; ++other) {
        for (std::size_t i = 0; lesson.learns_from(fold, other) && i < width; ++i) {
          for (std::size_t j = 0; j < width; ++j)
            result[i] += products[other][max(i, j) * width + min(i, j)] * direction[j];
        }
      }
      return result;
    };
    Derivation fitted = standard;
    const Vector weights = solve(times, sums, static_cast<int>(2 * width));
    for (std::size_t i = 0; i < width; ++i) fitted.values[i] = finite_sum(fitted.values[i] * weights[i]);
    return fitted;
  };
  std::string names;
  for (const u32 input : inputs.first(min(width, kMostNamed))) {
    names += (names.empty() ? "" : " ") + pool.schema().features[input].name;
  }
  return fit_by_folds(pool, lesson, fmt::format("linear({}{})", names, width > kMostNamed ? " .." : ""), fit, summer);
}

FittedFeature fit_sum(const Pool& pool, u32 first, u32 second, bool subtracts) {
  const std::array inputs = {first, second};
  const std::vector<Feature>& features = pool.schema().features;
  FittedFeature sum{features[first].name + (subtracts ? "-" : "+") + features[second].name,
                    standard_sum(pool.schema(), inputs), Vector(pool.row_count())};
  if (subtracts) sum.derivation.values[1] = -sum.derivation.values[1];
  const Summer summer(pool, inputs);
  for (u32 place = 0; place < sum.values.size(); ++place) sum.values[place] = summer(sum.derivation, place);
  return sum;
}

}  // namespace trainer
