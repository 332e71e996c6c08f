#include "engine/job/prepared_job.h"

#include <algorithm>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/log.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/job/earlier_model.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

LabelKind label_kind(const Config& config) {
  if (!config.train.objective.empty()) return objective_named(config.train.objective).label_kind();
  return config.data.group.empty() ? LabelKind::kInfer : LabelKind::kNumber;
}

LoadRequest load_request(const PreparedJob& job) {
  const TrainParams& params = job.config.train;
  LoadRequest request;
  request.data = job.config.data;
  request.open_table = [read = request.data.read](const TableSpec& table, const std::vector<std::string>& missing) {
    return open_table(table, read, missing);
  };
  const std::vector<std::string> files = files_behind({.paths = request.data.train.paths});
  if (files.size() == 1 && is_dataset_file(files.front())) request.binned_path = files.front();
  request.bins = {.max_bin = params.max_bin,
                  .min_data_in_bin = params.min_data_in_bin,
                  .bin_construct_sample_cnt = params.bin_construct_sample_cnt,
                  .enable_bundle = params.enable_bundle,
                  .data_random_seed = params.data_random_seed.value_or(params.seed)};
  request.label_kind = label_kind(job.config);
  if (job.earlier_model) request.schema = &job.earlier_model->schema;
  for (const Gate& gate : job.config.gates) {
    if (!gate.by.empty() && std::ranges::count(request.slice_columns, gate.by) == 0) {
      request.slice_columns.push_back(gate.by);
    }
  }
  return request;
}

void require_same_schema(const Schema& schema, const Division& division) {
  if (!division.is_divided()) return;
  ByteWriter writer;
  write_schema(writer, schema);
  division.require_same(writer.bytes(), "the features and bins that they found");
}

void settle_objective(PreparedJob& job, bool was_named) {
  TrainParams& params = job.config.train;
  if (params.objective.empty()) {
    const Schema& schema = job.loaded.schema;
    params.objective = infer_objective(schema.classes.size(), !schema.group.empty()).name;
    info("objective: {}, inferred from the label \"{}\"", params.objective, schema.label);
  }
  if (!was_named) check_objective_settings(job.config);
}

}  // namespace

PreparedJob prepare_job(Config config, Runner& runner, int run_count) {
  PreparedJob job{.config = std::move(config), .loaded = {}, .earlier_model = {}};
  TrainParams& params = job.config.train;
  const bool objective_named = !params.objective.empty();
  if (!params.input_model.empty()) job.earlier_model = load_earlier_model(params);

  const auto foresee = [&](SizeEstimate table, std::size_t class_count) {
    runner.foresee({.table = table,
                    .params = &params,
                    .run_count = run_count,
                    .trees_per_round =
                        class_count > 2 ? static_cast<u32>(class_count) : std::max<u32>(params.quantiles.size(), 1)});
  };
  LoadRequest request = load_request(job);
  request.division = runner.division();
  request.on_estimate = [&](SizeEstimate table) {
    const auto [first, end] = request.division.own_part(table.row_count);
    foresee({end - first, table.feature_count}, params.num_class);
  };
  job.loaded = load_data(request);
  const Schema& schema = job.loaded.schema;
  require_same_schema(schema, request.division);
  const Layout& layout = *job.loaded.train.data.layout;
  foresee({.row_count = job.loaded.train.data.row_count,
           .feature_count = min(schema.features.size(), layout.has_sparse() ? SIZE_MAX : layout.columns.size())},
          schema.classes.size());
  settle_objective(job, objective_named);
  return job;
}

void write_binned_data(Config config, const std::string& path) {
  PreparedJob job{.config = std::move(config), .loaded = {}, .earlier_model = {}};
  if (!job.config.train.input_model.empty()) job.earlier_model = load_earlier_model(job.config.train);
  make_dataset_file(load_request(job), path);
}

BoostingInput make_problem(const PreparedJob& job, const NamedSet& train, std::span<const NamedSet> others) {
  BoostingInput problem;
  problem.schema = &job.loaded.schema;
  problem.sets = {train.data};
  problem.set_names = {"train"};
  for (const NamedSet& table : others) {
    problem.sets.push_back(table.data);
    problem.set_names.push_back(table.name);
  }
  if (job.earlier_model) {
    problem.earlier_model = &*job.earlier_model;
    for (const Dataset& set : problem.sets)
      problem.earlier_scores.push_back(score_binned_rows(*job.earlier_model, set));
  }
  return problem;
}

u32 watched_set(const PreparedJob& job) {
  const std::string& name = job.config.train.early_stopping_set;
  for (u32 place = 0; place < job.loaded.others.size(); ++place) {
    const NamedSet& table = job.loaded.others[place];
    if (!table.is_test && (name.empty() || name == table.name)) return place + 1;
  }
  if (name.empty()) return 0;
  fail(Fault::kUsage, "early_stopping_set is \"{}\", which is not a validation set; name one from data.valid", name);
}

}  // namespace trainer
