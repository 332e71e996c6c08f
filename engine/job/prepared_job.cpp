#include "engine/job/prepared_job.h"

#include <algorithm>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/log.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/job/checkpointer.h"
#include "engine/job/ensemble/presets.h"
#include "engine/job/model_scorer.h"
#include "engine/job/side_files.h"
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
  request.bins = bin_options(params);
  request.keeps_values = params.linear_tree;
  request.label_kind = label_kind(job.config);
  if (job.earlier) request.schema = &job.earlier->model.schema;
  request.keeps_every_index = !params.monotone_constraints.empty() || !params.interaction_constraints.empty();
  for (const Gate& gate : job.config.gates) {
    if (!gate.by.empty() && std::ranges::count(request.slice_columns, gate.by) == 0) {
      request.slice_columns.push_back(gate.by);
    }
  }
  return request;
}

std::unique_ptr<SideScorer> add_scorer(EarlierModel& earlier, LoadRequest& request) {
  auto scorer = std::make_unique<ModelScorer>(
      earlier.model,
      ModelScorer::Options{.name = "train.input_model", .wants = [](const std::string&) { return true; }});
  earlier.score_key = scorer->key();
  request.side_scorers.push_back(scorer.get());
  return scorer;
}

// `first_try` is what a try that has replaced the earlier model's file started from, if there may have been one.
void load_sets(PreparedJob& job, LoadRequest request, std::optional<EarlierModel> first_try) {
  const auto scorer = job.earlier ? add_scorer(*job.earlier, request) : nullptr;
  const auto first_scorer = first_try ? add_scorer(*first_try, request) : nullptr;
  job.loaded = load_data(request);
  if (first_try && is_retry(job, *request.division.team)) {
    info("{} already has this job's rounds, so they are not added again", job.config.train.input_model);
    job.earlier = std::move(first_try);
  }
  if (job.earlier && job.earlier->model.schema.more_labels != job.loaded.schema.more_labels) {
    fail(Fault::kUsage, "input_model: {} predicts other labels; give data.label as `trainer inspect` shows it",
         job.config.train.input_model);
  }
  if (job.earlier) adopt_schema(job.earlier->model, job.loaded.schema);
}

void look_beside_tables(const DataOptions& data, const Schema& schema) {
  warn_of_side_files(data.train, schema);
  for (const auto* sets : {&data.valid, &data.test}) {
    for (const NamedTable& set : *sets) warn_of_side_files(set.table, schema);
  }
}

void require_same_schema(const Schema& schema, const Division& division) {
  if (!division.is_divided()) return;
  ByteWriter writer;
  write_schema(writer, schema);
  division.require_same(writer.bytes(), "the features and bins that they found");
}

void settle_objective(PreparedJob& job, bool was_named) {
  TrainParams& params = job.config.train;
  const Schema& schema = job.loaded.schema;
  if (params.objective.empty()) {
    params.objective = infer_objective(schema.classes.size(), !schema.group.empty()).name;
    if (!schema.more_labels.empty()) params.objective = schema.labels_are_answers ? "binary" : "regression";
    if (schema.init_score_is_exposure) params.objective = "poisson";
    if (!schema.event.empty()) params.objective = "cox";
    info("objective: {}, inferred from the label \"{}\"", params.objective, schema.label);
  }
  // A binned dataset brings its own columns.
  const Objective& objective = objective_named(params.objective);
  if ((objective.task == Task::kSurvival) == schema.event.empty()) {
    fail(Fault::kUsage,
         "objective {} {}; data.event names the column that is 1 where the event was seen, for cox and aft",
         objective.name, schema.event.empty() ? "needs data.event" : "cannot take censored times");
  }
  if (schema.init_score_is_exposure && objective.transform != Transform::kExp) {
    fail(Fault::kUsage, "the data has an exposure, which needs objective poisson, tweedie or gamma, not {}",
         objective.name);
  }
  // The top place alone is too noisy to stop on.
  if (params.preset != Preset::kOff && objective_named(params.objective).task == Task::kRanking &&
      !job.config.has("train.eval_at") && params.metric.empty()) {
    params.metric = {"ndcg@10"};
  }
  if (!was_named) check_objective_settings(job.config);
}

}  // namespace

BinOptions bin_options(const TrainParams& params) {
  return {.max_bin = params.max_bin,
          .min_data_in_bin = params.min_data_in_bin,
          .bin_construct_sample_cnt = params.bin_construct_sample_cnt,
          .enable_bundle = params.enable_bundle,
          .data_random_seed = params.data_random_seed.value_or(params.seed)};
}

PreparedJob prepare_job(Config config, Runner& runner, int run_count, const Preparation& preparation) {
  PreparedJob job{.config = std::move(config), .loaded = {}, .earlier = {}};
  TrainParams& params = job.config.train;
  const bool objective_named = !params.objective.empty();
  if (!params.input_model.empty()) job.earlier = load_earlier_model(job.config);

  const auto foresee = [&](SizeEstimate table, std::size_t class_count) {
    const TrainParams typical = typical_run(job.config);
    runner.foresee({.table = table,
                    .params = &typical,
                    .run_count = run_count,
                    .output_count = class_count > 2 ? static_cast<u32>(class_count)
                                                    : std::max<u32>(params.quantiles.size(),
                                                                    job.config.data.more_labels.size() + 1)});
  };
  LoadRequest request = load_request(job);
  request.keeps_tables = preparation.keeps_tables;
  if (!request.keeps_tables) request.division = runner.division();
  request.on_estimate = [&](SizeEstimate table) {
    const auto [first, end] = request.division.own_part(table.row_count);
    foresee({end - first, table.feature_count}, params.num_class);
  };
  request.side_scorers = preparation.side_scorers;
  Team& team = *request.division.team;
  load_sets(job, request, preparation.resumes ? model_before_checkpoint(job, team) : std::nullopt);
  const Schema& schema = job.loaded.schema;
  if (team.leads()) look_beside_tables(job.config.data, schema);
  require_same_schema(schema, request.division);
  const Layout& layout = *job.loaded.train.data.layout;
  foresee({.row_count = job.loaded.train.data.row_count,
           .feature_count = min(schema.features.size(), layout.has_sparse() ? SIZE_MAX : layout.columns.size())},
          schema.classes.size());
  settle_objective(job, objective_named);
  return job;
}

void write_binned_data(Config config, const std::string& path) {
  if (config.data.test_fraction > 0) {
    fail(Fault::kUsage, "a binned dataset holds no test set; unset data.test_fraction, and name a table in data.test");
  }
  config.data.finds_text = false;
  PreparedJob job{.config = std::move(config), .loaded = {}, .earlier = {}};
  if (!job.config.train.input_model.empty()) job.earlier = load_earlier_model(job.config);
  LoadRequest request = load_request(job);
  const auto scorer = job.earlier ? add_scorer(*job.earlier, request) : nullptr;
  look_beside_tables(job.config.data, make_dataset_file(request, path));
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
  if (job.earlier) {
    problem.earlier_model = &job.earlier->model;
    problem.earlier_scores = {earlier_scores(*job.earlier, train)};
    for (const NamedSet& table : others) problem.earlier_scores.push_back(earlier_scores(*job.earlier, table));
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
