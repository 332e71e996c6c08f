#include "engine/job/baselines.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "engine/base/log.h"
#include "engine/columns/class_finder.h"
#include "engine/config/words.h"
#include "engine/job/model_scorer.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

std::string describe_label(const Schema& schema) {
  return schema.classes.empty() ? "a number" : "the classes " + join_words(schema.classes, "and");
}

// Classes that an import has only numbered are taken to be ours in ascending order, as label encoders number them.
bool has_same_classes(const Model& baseline, const std::vector<std::string>& ours) {
  const std::vector<std::string>& theirs = baseline.schema.classes;
  if (baseline.imported_from.empty()) return theirs == ours;
  if (theirs.empty() || ours.empty()) return std::max(theirs.size(), ours.size()) <= 2;
  if (theirs.size() != ours.size()) return false;
  const ClassFinder finder(ours);
  bool same = true;
  bool numbered = true;
  for (u32 number = 0; number < theirs.size(); ++number) {
    same &= finder.find(theirs[number]) == number;
    numbered &= theirs[number] == std::to_string(number);
  }
  const auto order = [](const std::string& name) { return std::pair(parse_number(name, Decimal::kPoint), name); };
  return same || (numbered && std::ranges::is_sorted(ours, {}, order));
}

ModelScorer::Options scoring_for(const std::string& path, std::vector<Gate> gates) {
  std::erase_if(gates, [&](const Gate& gate) { return gate.baseline != path; });
  const auto wants = [gates](const std::string& set) {
    return set != "train" && std::ranges::any_of(gates, [&](const Gate& gate) {
             return gate.on.empty() || std::ranges::count(gate.on, set) > 0;
           });
  };
  return {.name = "the baseline " + path, .adds_init_score = true, .wants = wants};
}

}  // namespace

Baselines::Baselines(const std::vector<Gate>& gates) {
  for (const Gate& gate : gates) {
    if (gate.baseline.empty() || by_path_.contains(gate.baseline)) continue;
    std::error_code unreadable;
    if (std::filesystem::exists(gate.baseline, unreadable) || unreadable) {
      Baseline& baseline = by_path_[gate.baseline] = {load_model(gate.baseline), nullptr};
      baseline.scorer = std::make_unique<ModelScorer>(baseline.model, scoring_for(gate.baseline, gates));
    } else if (gate.baseline_optional) {
      info("the optional baseline {} does not exist; {} is not compared with it", gate.baseline, gate.metric);
    } else {
      fail(Fault::kData, "{}: the baseline {} does not exist; on a first run, set baseline_optional = true",
           gate.origin, gate.baseline);
    }
  }
}

std::vector<SideScorer*> Baselines::scorers() const {
  std::vector<SideScorer*> all;
  for (const auto& [path, baseline] : by_path_) all.push_back(baseline.scorer.get());
  return all;
}

void Baselines::check_comparable(const Gate& gate, const Schema& schema) const {
  const Model* baseline = model(gate);
  if (baseline == nullptr) return;
  if (baseline->schema.more_labels != schema.more_labels ||
      (!schema.more_labels.empty() && baseline->schema.label != schema.label)) {
    fail(Fault::kData, "{}: the baseline {} predicts other labels than the new model, so they cannot be compared",
         gate.origin, gate.baseline);
  }
  if (has_same_classes(*baseline, schema.classes)) return;
  fail(Fault::kData, "{}: the baseline {} predicts {} and the new model {}, so they cannot be compared{}", gate.origin,
       gate.baseline, describe_label(baseline->schema), describe_label(schema),
       baseline->imported_from.empty() ? "" : "; trainer import --classes names its classes");
}

const Model* Baselines::model(const Gate& gate) const {
  const auto found = by_path_.find(gate.baseline);
  return found == by_path_.end() ? nullptr : &found->second.model;
}

const SharedArray<double>& Baselines::scores(const Gate& gate, const std::string& set, const SideScores& all) const {
  const auto found = all.find(by_path_.at(gate.baseline).scorer->key());
  if (found != all.end()) return found->second;
  fail(Fault::kUsage,
       "{}: the baseline must read the set {} too, but a binned dataset holds only its bins; name a table in "
       "data.test, and set on = \"test\"",
       gate.origin, set);
}

}  // namespace trainer
