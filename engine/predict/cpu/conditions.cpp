#include "engine/predict/cpu/conditions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/base/vectors.h"
#include "engine/columns/feature_reader.h"

namespace trainer {
namespace {

// A BinFinder counts in 16 bits, and an imported model may have more thresholds on one feature.
constexpr std::size_t kMostGroupCuts = 1 << 14;

auto question_of(const Node& node) {
  return std::tie(node.feature, node.zero_is_missing, node.threshold, node.missing_left, node.left_categories);
}

struct QuestionHash {
  std::size_t operator()(const Node* node) const {
    // Adding 0 leaves one zero of the two.
    u64 hash = std::bit_cast<u64>(node->threshold + 0.0) + node->feature;
    for (const u32 word : node->left_categories) hash = hash * 0x9e3779b97f4a7c15 + word;
    return hash;
  }
};

struct SameQuestion {
  bool operator()(const Node* a, const Node* b) const { return question_of(*a) == question_of(*b); }
};

void add_row(RowSet& set, std::size_t row) {
  reinterpret_cast<u8*>(set.words.data())[row / 8] |= static_cast<u8>(1U << (row % 8));
}

// A feature's values, and how far apart they lie.
std::pair<const double*, std::size_t> dense_values(const FeatureRows& rows, u32 feature) {
  if (rows.columns != nullptr) return {rows.columns[feature].values.data() + rows.first_row, 1};
  return {rows.values.data() + feature, rows.width()};
}

}  // namespace

Conditions::Conditions(const Model& model) : node_sets_(model.trees.size()) {
  // Until the sets are known, each node has the number of its question.
  std::unordered_map<const Node*, u32, QuestionHash, SameQuestion> numbers;
  for (std::size_t tree = 0; tree < model.trees.size(); ++tree) {
    node_sets_[tree].reserve(model.trees[tree].nodes.size());
    for (const Node& node : model.trees[tree].nodes) {
      node_sets_[tree].push_back(numbers.try_emplace(&node, static_cast<u32>(numbers.size())).first->second);
    }
  }
  std::vector<u32> sets(numbers.size());
  std::vector<std::vector<Use>> groups(2 * model.schema.features.size());  // [feature][zero_is_missing]
  for (const auto& [node, number] : numbers) {
    groups[2 * node->feature + (node->zero_is_missing ? 1 : 0)].push_back({node, &sets[number]});
  }
  parallel_for(groups.size(), [&](std::size_t group) {
    std::ranges::sort(groups[group], {}, [](const Use& use) { return question_of(*use.node); });
  });
  for (const std::vector<Use>& uses : groups) {
    if (uses.empty()) continue;
    if (uses.front().node->categorical()) {
      add_categorical_group(uses);
      continue;
    }
    for (std::size_t first = 0; first < uses.size(); first += kMostGroupCuts) {
      add_numeric_group(std::span(uses).subspan(first, min(kMostGroupCuts, uses.size() - first)));
    }
  }
  for (std::vector<u32>& tree : node_sets_) {
    for (u32& set : tree) set = sets[set];
  }
}

void Conditions::add_numeric_group(std::span<const Use> uses) {
  NumericGroup& group = numeric_.emplace_back();
  group.feature = uses.front().node->feature;
  group.zero_is_missing = uses.front().node->zero_is_missing;
  group.first_set = set_count_;
  for (const auto& [node, set] : uses) {
    group.thresholds.push_back(node->threshold);
    group.missing_left.push_back(node->missing_left ? 1 : 0);
    *set = group.first_set + static_cast<u32>(group.thresholds.size());
  }
  group.finder = BinFinder(group.thresholds, static_cast<u32>(uses.size()) + 1);
  set_count_ += static_cast<u32>(uses.size()) + 2;
}

void Conditions::add_categorical_group(std::span<const Use> uses) {
  CategoricalGroup& group = categorical_.emplace_back();
  group.feature = uses.front().node->feature;
  group.first_set = set_count_;
  for (const Use& use : uses) {
    group.category_count = max(group.category_count, static_cast<u32>(32 * use.node->left_categories.size()));
  }
  set_count_ += group.category_count + 1;
  for (const auto& [node, set] : uses) {
    group.left_categories.push_back(node->list_left_categories());
    *set = set_count_++;
  }
}

void Conditions::place_rows(const NumericGroup& group, const FeatureRows& rows, RowSet* sets) {
  const auto [start, stride] = dense_values(rows, group.feature);
  std::array<double, kBlockRows> values{};
  for (std::size_t row = 0; row < rows.count; ++row) values[row] = start[row * stride];
  if (group.zero_is_missing) {
    const auto is_zero = [](double value) { return std::abs(value) <= kLightGbmZero; };
    std::ranges::replace_if(values, is_zero, std::numeric_limits<double>::quiet_NaN());
  }
  std::array<u16, kBlockRows> bins{};
  group.finder.find(std::span(values).first(rows.count), bins);
  // Neighbours share a byte, and would wait for each other where they share a bin.
  for (std::size_t first = 0; first < 8; ++first) {
    for (std::size_t row = first; row < rows.count; row += 8) add_row(sets[bins[row]], row);
  }
}

// The rows without an entry are placed all at once.
void Conditions::place_entries(const NumericGroup& group, const FeatureRows& rows, RowSet* sets) {
  const auto set_of_value = [&](double value) -> RowSet& {
    const bool missing = std::isnan(value) || (group.zero_is_missing && std::abs(value) <= kLightGbmZero);
    return missing ? sets[group.thresholds.size() + 1]
                   : sets[std::ranges::lower_bound(group.thresholds, value) - group.thresholds.begin()];
  };
  const FeatureColumn& column = rows.columns[group.feature];
  RowSet filled;
  auto entry = static_cast<std::size_t>(std::ranges::lower_bound(column.rows, rows.first_row) - column.rows.begin());
  for (; entry < column.rows.size() && column.rows[entry] < rows.first_row + rows.count; ++entry) {
    add_row(set_of_value(column.values[entry]), column.rows[entry] - rows.first_row);
    add_row(filled, column.rows[entry] - rows.first_row);
  }
  RowSet& absent = set_of_value(column.absent);
  for (std::size_t word = 0; word < absent.words.size(); ++word) absent.words[word] |= ~filled.words[word];
}

void Conditions::answer_group(const NumericGroup& group, const FeatureRows& rows, RowSet* sets) {
  const std::size_t cut_count = group.thresholds.size();
  std::fill_n(sets, cut_count + 2, RowSet{});
  if (rows.columns != nullptr && rows.columns[group.feature].sparse) {
    place_entries(group, rows, sets);
  } else {
    place_rows(group, rows, sets);
  }
  with_widest_vectors([&]<std::size_t kBytes>() {
    for (std::size_t part = 0; part < sizeof(RowSet) / kBytes; ++part) {
      const Vector<u64, kBytes> missing = vector_at<kBytes>(sets[cut_count + 1].words.data(), part);
      Vector<u64, kBytes> above{};
      for (std::size_t cut = cut_count; cut-- > 0;) {
        Vector<u64, kBytes>& set = vector_at<kBytes>(sets[cut + 1].words.data(), part);
        above |= set;
        set = above | (missing & (u64{group.missing_left[cut]} - 1));
      }
    }
  });
}

void Conditions::answer_group(const CategoricalGroup& group, const FeatureRows& rows, RowSet* sets) {
  const auto [start, stride] = dense_values(rows, group.feature);
  const double last = group.category_count;
  std::fill_n(sets, group.category_count + 1, RowSet{});
  for (std::size_t row = 0; row < rows.count; ++row) {
    const double value = start[row * stride];
    add_row(sets[value > 0 ? static_cast<u32>(std::min(value, last)) : 0], row);
  }

  with_widest_vectors([&]<std::size_t kBytes>() {
    RowSet* answer = sets + group.category_count + 1;
    for (const std::vector<u32>& categories : group.left_categories) {
      for (std::size_t part = 0; part < sizeof(RowSet) / kBytes; ++part) {
        Vector<u64, kBytes> left{};
        for (const u32 category : categories) left |= vector_at<kBytes>(sets[category].words.data(), part);
        vector_at<kBytes>(answer->words.data(), part) = ~left;
      }
      ++answer;
    }
  });
}

void Conditions::answer(const FeatureRows& rows, std::span<RowSet> sets) const {
  for (const NumericGroup& group : numeric_) answer_group(group, rows, &sets[group.first_set]);
  for (const CategoricalGroup& group : categorical_) answer_group(group, rows, &sets[group.first_set]);
}

}  // namespace trainer
