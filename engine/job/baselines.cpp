#include "engine/job/baselines.h"

#include <filesystem>
#include <system_error>

#include "engine/base/log.h"
#include "engine/config/words.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

std::string describe_label(const Schema& schema) {
  return schema.classes.empty() ? "a number" : "the classes " + join_words(schema.classes, "and");
}

void check_comparable(const Gate& gate, const Model& baseline, const Schema& schema) {
  // An imported model knows how many classes it has, but not their names.
  const bool imported = baseline.schema.label.empty();
  const std::size_t width = schema.classes.size() > 2 ? schema.classes.size() : 1;
  if (imported ? baseline.trees_per_round == width : baseline.schema.classes == schema.classes) return;
  fail(Fault::kData, "{}: the baseline {} predicts {} and the new model {}, so they cannot be compared", gate.origin,
       gate.baseline, describe_label(baseline.schema), describe_label(schema));
}

void check_rereadable(const Gate& gate, const SetSource& source) {
  for (const std::string& path : source.request.table.paths) {
    const auto refuse = [&](std::string_view reason) {
      fail(Fault::kUsage, "{}: the baseline must read the set {} too, but {} {}", gate.origin, source.name,
           path == "-" ? "standard input" : path, reason);
    };
    std::error_code absent;
    if (path == "-" || std::filesystem::is_other(path, absent)) refuse("can be read only once; save it to a file");
    if (is_dataset_file(path)) refuse("holds only its bins; name a table in data.test, and set on = \"test\"");
  }
}

}  // namespace

Baselines::Baselines(const std::vector<Gate>& gates) {
  for (const Gate& gate : gates) {
    if (gate.baseline.empty() || models_.contains(gate.baseline)) continue;
    std::error_code unreadable;
    if (std::filesystem::exists(gate.baseline, unreadable) || unreadable) {
      models_.emplace(gate.baseline, load_model(gate.baseline));
    } else if (gate.baseline_optional) {
      info("the optional baseline {} does not exist; {} is not compared with it", gate.baseline, gate.metric);
    } else {
      fail(Fault::kData, "{}: the baseline {} does not exist; on a first run, set baseline_optional = true",
           gate.origin, gate.baseline);
    }
  }
}

void Baselines::score(const Gate& gate, const SetSource& source, const Schema& schema) {
  const Model* baseline = model(gate);
  if (baseline == nullptr || scores_.contains({gate.baseline, source.name})) return;
  check_comparable(gate, *baseline, schema);
  check_rereadable(gate, source);
  // Labels are read only so that the same unlabelled rows are dropped.
  Schema columns = baseline->schema;
  columns.label = schema.label;
  columns.classes = schema.classes;
  TableRequest request = source.request;
  request.weights = request.groups = false;
  request.keep.clear();
  DeviceOptions on_cpu;  // training needs the device
  on_cpu.backend = BackendChoice::kCpu;
  try {
    const std::vector<double> all = score_files(*baseline, columns, request, on_cpu).scores;
    scores_[{gate.baseline, source.name}] =
        source.file_rows.empty() ? all : pick_rows(all, source.file_rows, baseline->trees_per_round);
  } catch (const Error& error) {
    fail(error.fault(), "the baseline {} cannot score the set {}: {}", gate.baseline, source.name, error.what());
  }
}

const Model* Baselines::model(const Gate& gate) const {
  const auto found = models_.find(gate.baseline);
  return found == models_.end() ? nullptr : &found->second;
}

const std::vector<double>& Baselines::scores(const Gate& gate, const std::string& set) const {
  return scores_.at({gate.baseline, set});
}

}  // namespace trainer
