#include "engine/report/choices.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/words.h"
#include "engine/report/report.h"

namespace trainer {

std::vector<std::string> describe_choices(const Choices& choices) {
  std::vector<std::string> lines;
  for (const ChoiceTrial& trial : choices.trials) {
    if (choices.preset == Preset::kOff) break;
    const std::string verdict =
        trial.weight == 1 ? "chose" : (trial.weight > 0 ? fmt::format("{:.0f}% of", 100 * trial.weight) : "tried");
    lines.push_back(
        fmt::format("{} {}: held-out {} {}", verdict, trial.name, choices.metric, format_metric(trial.value)));
  }
  if (!choices.features.empty()) lines.push_back("derived " + quoted_list(choices.features));
  if (choices.preset == Preset::kOff && choices.members.size() > 1) {
    lines.push_back(fmt::format("the model is the mean of {} bags", choices.members.size()));
  }
  if (choices.refitted) lines.push_back(refit_note(choices));
  return lines;
}

std::string refit_note(const Choices& choices) {
  if (!choices.refitted) return "";
  return fmt::format("refitted on all {} rows; the figures on {} are those of the model before the refit",
                     choices.refit_row_count, join_words(choices.before_refit, "and"));
}

}  // namespace trainer
