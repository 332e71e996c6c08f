#include "engine/job/teamwork.h"

#include <algorithm>

#include "engine/backend/cluster/backends.h"
#include "engine/base/bytes.h"
#include "engine/base/log.h"
#include "engine/config/presets.h"
#include "engine/job/runner.h"

namespace trainer {

void require_same_job(const Config& config, const TrainOptions& options, const Division& division) {
  if (!division.is_divided()) return;
  for (const Setting& setting : model_settings(config.train)) {
    division.require_same(setting.name + setting.json, "train." + setting.name);
  }
  division.require_same(is_ensemble(config) ? fmt::format("{}", config.train.max_seconds) : "",
                        "train.preset, bags, refit or max_seconds");
  std::string ensemble;
  for (const Setting& setting : ensemble_settings(config)) ensemble += setting.json;
  division.require_same(ensemble, "train.preset, bags, refit or data.target_statistics");
  const DataOptions& data = config.data;
  ByteWriter writer;
  for (const std::string& column :
       {data.label, data.weight, data.group, data.init_score, data.time, data.exposure, data.event})
    writer.put_text(column);
  for (const auto& list : {data.more_labels, data.features, data.ignore, data.categorical, data.numeric, data.dates,
                           data.text, data.read.missing})
    writer.put_texts(list);
  division.require_same(writer.take(), "the columns of [data]");
  division.require_same(Team::bytes_of<double>(division.shares), "device.shares");
  division.require_same(config.output.report.empty() ? "" : "set", "output.report");
  division.require_same(options.resume ? "set" : "", "--resume");
}

void describe_work(Runner& runner, cluster::Ranks* ranks, TrainResult& result) {
  if (ranks != nullptr) {
    const cluster::Traffic traffic = ranks->take_traffic();
    result.exchange_count = traffic.exchange_count;
    result.sent_bytes = traffic.sent_bytes;
  }
  result.profile = runner.backend().profile();
}

void describe_devices(const Runner& runner, TrainResult& result) {
  ByteWriter writer;
  writer.put_text(runner.backend().name());
  writer.put_texts(warnings());
  std::vector<std::string> names;
  Team& team = runner.team();
  for (const std::string_view bytes : team.gather(writer.bytes())) {
    ByteReader reader(bytes, "a rank's report");
    names.push_back(reader.get_text());
    for (const std::string& warning : reader.get_texts()) log_warning(Fault::kDevice, warning);
  }
  result.device = cluster::list_names(names);
  result.device_count = static_cast<int>(team.total(runner.device_count()));
  result.streamed = team.any(runner.backend().streamed());
  result.peak_device_bytes = std::ranges::max(team.concatenate(std::vector{runner.backend().peak_device_bytes()}));
}

}  // namespace trainer
