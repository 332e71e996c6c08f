#include "engine/job/embedded/training.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/config/keys.h"
#include "engine/job/commands.h"
#include "engine/model/model_file.h"

namespace trainer {
namespace {

// An unknown key goes to [train], which knows what other libraries call theirs.
std::string with_section(const std::string& setting) {
  const std::string key = setting.substr(0, setting.find('='));
  if (key.find('.') != std::string::npos || key == "gates") return setting;
  for (const char* const name : {"train", "data", "decision", "device"}) {
    const Section* section = find_section(name);
    if (section != nullptr && section->find(key) != nullptr) return fmt::format("{}.{}", name, setting);
  }
  return "train." + setting;
}

TableSpec& place_of_table(DataOptions& data, const std::string& role) {
  if (role == "train") return data.train;
  std::vector<NamedTable>& sets = role.starts_with("valid") ? data.valid : data.test;
  const auto set = std::ranges::find(sets, role.substr(role.find('.') + 1), &NamedTable::name);
  if (set == sets.end()) fail(Fault::kUsage, "the table {} is given twice, or has no name", in_quotes(role));
  return set->table;
}

Config embedded_config(const EmbeddedJob& job) {
  Overrides overrides;
  for (const std::string& setting : job.settings) overrides.set.push_back(with_section(setting));
  // The config is checked with a path in the place of each table.
  for (const NamedTable& table : job.tables) {
    const std::string kind = table.name.substr(0, table.name.find('.'));
    if ((table.name != "train" && kind != "valid" && kind != "test") || table.name.find('=') != std::string::npos) {
      fail(Fault::kUsage, "a table's role is {}; use train, valid, test, valid.NAME or test.NAME",
           in_quotes(table.name));
    }
    overrides.set.push_back(fmt::format("data.{}=memory", table.name));
  }
  Config config = read_config("", overrides);
  for (const NamedTable& table : job.tables) place_of_table(config.data, table.name) = table.table;
  if (config.data.train.empty()) fail(Fault::kUsage, "there is nothing to train on; give a table the role train");
  if (!config.has("output.model")) config.output.model.clear();
  if (!config.has("output.metrics")) config.output.metrics.clear();
  if (config.output.model.empty() && config.output.checkpoint_every > 0) {
    fail(Fault::kUsage, "output.checkpoint_every needs output.model, beside which the checkpoint lies");
  }
  return config;
}

}  // namespace

EmbeddedResult train_embedded(const EmbeddedJob& job) {
  const Report report = train_model(embedded_config(job), {}).value();
  EmbeddedResult result{encode_model(report.training->model), metrics_json(report), {}};
  for (const GateResult& gate : report.gates) {
    if (!gate.passed()) result.failure += (result.failure.empty() ? "" : "\n") + gate.failure();
  }
  return result;
}

}  // namespace trainer
