#include "engine/config/keys.h"

#include <algorithm>

#include "engine/config/words.h"

namespace trainer {
namespace {

constexpr double kNoLimit = Range::kNoLimit;
constexpr Range kNotNegative{0};
constexpr Range kPositive{0, kNoLimit, true};
constexpr Range kShare{0, 1};
constexpr Range kPositiveShare{0, 1, true};

Key with_role(KeyRole role, Key key) {
  key.role = role;
  return key;
}

Key column(const Key& key) { return with_role(KeyRole::kColumn, key); }

// For a key in [train] that a model file does not record.
Key unrecorded(Key key) {
  key.shapes_model = false;
  return key;
}

std::vector<Key> boosting_keys(TrainParams& train) {
  return {
      {"objective",
       &train.objective,
       "The loss to minimise. Inferred from the label when absent.",
       {},
       "objective_type app application loss"},
      unrecorded(with_role(KeyRole::kCommaList, {"metric",
                                                 &train.metric,
                                                 "What to measure on each set; by default the objective's own loss.",
                                                 {},
                                                 "metrics metric_types eval_metric"})),
      unrecorded({"eval_at",
                  &train.eval_at,
                  "The positions at which a bare `ndcg` or `map` is measured.",
                  {1},
                  "ndcg_eval_at ndcg_at map_eval_at map_at"}),
      {"boosting",
       Mode(train.boosting),
       "Plain boosting, boosting with dropped trees, or a random forest.",
       {},
       "boosting_type boost booster",
       "gbdt=gbrt=gbtree dart rf=random_forest goss"},
      {"num_iterations",
       &train.num_iterations,
       "Boosting rounds.",
       {1, 10'000'000},
       "num_iteration n_iter num_tree num_trees num_round num_rounds nrounds num_boost_round n_estimators max_iter"},
      {"learning_rate", &train.learning_rate, "What each tree's values are multiplied by.", kPositive,
       "shrinkage_rate eta"},
      {"boost_from_average", &train.boost_from_average, "Start from the best constant instead of 0."},
      {"early_stopping_round",
       &train.early_stopping_round,
       "Stop after this many rounds without improvement in the first metric, and keep the best round. 0 or less: "
       "never.",
       {},
       "early_stopping_rounds early_stopping n_iter_no_change"},
      {"early_stopping_min_delta", &train.early_stopping_min_delta, "The least change that counts as an improvement.",
       kNotNegative},
      unrecorded({"early_stopping_set", &train.early_stopping_set,
                  "The validation set that early stopping watches; by default the first."}),
      unrecorded({"max_seconds", &train.max_seconds,
                  "Stop boosting after this long and save what there is. 0: no limit.", kNotNegative}),
      unrecorded(with_role(
          KeyRole::kInputPath,
          {"input_model", &train.input_model, "A model to continue on this data.", {}, "model_input model_in"})),
  };
}

// A model file records these only where they are set; see ensemble_settings.
std::vector<Key> ensemble_keys(TrainParams& train) {
  return {
      unrecorded(
          {"preset",
           Mode(train.preset),
           "`good`: one model with derived features, parameters that suit the table, early stopping and a refit. "
           "`best`: a blend of several. A key that is set wins over the preset.",
           {},
           {},
           "none good best"}),
      unrecorded(
          {"refit", &train.refit, "Once the rounds are chosen, train again on the training and validation rows."}),
      unrecorded({"bags",
                  &train.bags,
                  "Train this many models, each stopped on its own fold, and save their mean.",
                  {1, 100}}),
  };
}

std::vector<Key> tree_keys(TrainParams& train) {
  return {
      {"grow_policy",
       Mode(train.grow_policy),
       "Split the best leaf first, or level by level.",
       {},
       {},
       "lossguide=leafwise depthwise"},
      {"num_leaves",
       &train.num_leaves,
       "The most leaves in a tree.",
       {2, 131072},
       "num_leaf max_leaves max_leaf max_leaf_nodes"},
      {"max_depth", &train.max_depth, "The most splits from root to leaf. 0 or less: no limit."},
      {"min_data_in_leaf", &train.min_data_in_leaf, "The fewest rows in a leaf, counted exactly.", kNotNegative,
       "min_data_per_leaf min_data min_child_samples min_samples_leaf"},
      {"min_sum_hessian_in_leaf", &train.min_sum_hessian_in_leaf, "The least sum of hessians in a leaf.", kNotNegative,
       "min_sum_hessian_per_leaf min_sum_hessian min_hessian min_child_weight"},
      {"multi_strategy",
       Mode(train.multi_strategy),
       "With several classes or labels: a tree for each in every round, or one that they share.",
       {},
       "",
       "one_output_per_tree multi_output_tree"},
      {"linear_tree",
       &train.linear_tree,
       "Give each leaf a linear model of the numeric features on its path.",
       {},
       "linear_trees"},
      {"linear_lambda", &train.linear_lambda, "L2 penalty on the slopes of linear leaves.", kNotNegative},
      {"lambda_l1", &train.lambda_l1, "L1 penalty on leaf values.", kNotNegative, "reg_alpha l1_regularization"},
      {"lambda_l2", &train.lambda_l2, "L2 penalty on leaf values.", kNotNegative,
       "reg_lambda lambda l2_regularization"},
      {"min_gain_to_split", &train.min_gain_to_split, "The least gain that a split must bring.", kNotNegative,
       "min_split_gain min_split_loss gamma"},
      {"max_delta_step",
       &train.max_delta_step,
       "The largest leaf value before the learning rate; by default 10 for classification, otherwise none. 0 or less: "
       "none.",
       {},
       "max_tree_output max_leaf_output"},
      {"path_smooth", &train.path_smooth, "Pulls the values of small leaves toward their parent's.", kNotNegative},
      {"extra_trees", &train.extra_trees, "Try one random threshold per feature and node.", {}, "extra_tree"},
      {"monotone_constraints",
       &train.monotone_constraints,
       "1 for a prediction that never falls as the feature rises, -1 for the reverse.",
       {-1, 1},
       "mc monotone_constraint monotonic_cst"},
      column({"interaction_constraints", &train.interaction_constraints,
              "The groups of features that may share a path from root to leaf."}),
      {"max_cat_to_onehot", &train.max_cat_to_onehot, "Up to this many categories, split one from the rest.", {1}},
      {"max_cat_threshold", &train.max_cat_threshold, "The most categories on the left of a split.", {1}},
      {"min_data_per_group", &train.min_data_per_group, "The fewest rows in each step of a categorical split.", {1}},
      {"cat_l2", &train.cat_l2, "Further L2 penalty in categorical splits.", kNotNegative},
      {"cat_smooth", &train.cat_smooth, "Damps the ordering of categories with few rows.", kNotNegative},
      {"use_quantized_grad", &train.use_quantized_grad, "Search for splits on fewer gradient bits than the default."},
      {"num_grad_quant_bins", &train.num_grad_quant_bins, "Gradient levels under `use_quantized_grad`.", {2, 65536}},
  };
}

std::vector<Key> sampling_keys(TrainParams& train) {
  return {
      {"data_sample_strategy",
       Mode(train.data_sample_strategy),
       "Draw rows uniformly, or by the size of their gradient.",
       {},
       {},
       "bagging goss"},
      {"bagging_fraction", &train.bagging_fraction, "The share of rows in each bag; needs `bagging_freq`.",
       kPositiveShare, "sub_row subsample bagging"},
      {"pos_bagging_fraction", &train.pos_bagging_fraction, "The share of positive rows in each bag.", kPositiveShare,
       "pos_sub_row pos_subsample pos_bagging"},
      {"neg_bagging_fraction", &train.neg_bagging_fraction, "The share of negative rows in each bag.", kPositiveShare,
       "neg_sub_row neg_subsample neg_bagging"},
      {"bagging_freq", &train.bagging_freq, "Draw a new bag every this many rounds. 0: no bagging.", kNotNegative,
       "subsample_freq"},
      {"top_rate", &train.top_rate, "GOSS: the share of rows kept for their large gradients.", kShare},
      {"other_rate", &train.other_rate, "GOSS: the share of rows drawn from the rest.", kShare},
      {"feature_fraction", &train.feature_fraction, "The share of features that each tree may use.", kPositiveShare,
       "sub_feature colsample_bytree"},
      {"feature_fraction_bynode", &train.feature_fraction_bynode,
       "The share of a tree's features that each node may use.", kPositiveShare, "sub_feature_bynode colsample_bynode"},
      {"drop_rate", &train.drop_rate, "DART: the share of trees dropped in a round.", kShare, "rate_drop"},
      {"max_drop", &train.max_drop, "DART: the most trees dropped in a round. 0 or less: no limit."},
      {"skip_drop", &train.skip_drop, "DART: the chance that a round drops nothing.", kShare},
      {"uniform_drop", &train.uniform_drop, "DART: drop every tree with the same chance, not by its weight."},
      {"xgboost_dart_mode", &train.xgboost_dart_mode, "DART: rescale trees as XGBoost does."},
  };
}

std::vector<Key> objective_keys(TrainParams& train) {
  return {
      {"num_class", &train.num_class, "Checked against the labels. 0: as many as they have.", kNotNegative,
       "num_classes"},
      {"sigmoid", &train.sigmoid, "The slope of the sigmoid in `binary`, `multiclassova` and `lambdarank`.", kPositive},
      {"alpha", Alphas{&train},
       "The quantile, a list of quantiles for one model, or where `huber` turns linear. XGBoost's `alpha` is "
       "`lambda_l1`.",
       kNotNegative, "quantile_alpha"},
      {"fair_c", &train.fair_c, "The scale of the `fair` loss.", kPositive},
      {"poisson_max_delta_step", &train.poisson_max_delta_step, "Damps the steps of `poisson`.", kPositive},
      {"tweedie_variance_power",
       &train.tweedie_variance_power,
       "Near 1 as Poisson, near 2 as gamma.",
       {1, 2, false, true}},
      {"aft_loss_distribution",
       Mode(train.aft_loss_distribution),
       "How the logarithm of a time is spread under `aft`.",
       {},
       "",
       "normal logistic extreme"},
      {"aft_loss_distribution_scale", &train.aft_loss_distribution_scale, "The scale of that spread.", {0.001, 1000}},
      {"scale_pos_weight", &train.scale_pos_weight, "What the weight of positive rows is multiplied by.", kPositive},
      {"is_unbalance",
       &train.is_unbalance,
       "Weight the rarer of two classes up to the other.",
       {},
       "unbalance unbalanced_sets"},
      {"class_weight", ClassWeights{&train}, "What the weight of each class's rows is multiplied by.", kPositive,
       "class_weights"},
      {"lambdarank_truncation_level",
       &train.lambdarank_truncation_level,
       "Pairs count if one of their rows ranks this high.",
       {1}},
      {"lambdarank_norm", &train.lambdarank_norm, "Even out the gradients of different queries."},
      {"label_gain", &train.label_gain, "The gain of labels 0, 1, ..; by default 2^label - 1.", kNotNegative},
  };
}

std::vector<Key> bin_and_seed_keys(TrainParams& train) {
  return {
      {"max_bin", &train.max_bin, "The most bins per feature.", {2, 65535}, "max_bins"},
      {"min_data_in_bin", &train.min_data_in_bin, "The fewest sampled rows in a bin.", {1}},
      {"bin_construct_sample_cnt",
       &train.bin_construct_sample_cnt,
       "Rows sampled to choose the bin edges.",
       {1},
       "subsample_for_bin"},
      {"enable_bundle",
       &train.enable_bundle,
       "Store features that are never set together in one column.",
       {},
       "is_enable_bundle bundle"},
      {"seed", &train.seed, "Stands in for each of the seeds below that is absent.", {}, "random_seed random_state"},
      {"data_random_seed", &train.data_random_seed, "For the bin sample, `valid_fraction` and folds.", {}, "data_seed"},
      {"bagging_seed", &train.bagging_seed, "For bagging and GOSS.", {}, "bagging_fraction_seed"},
      {"feature_fraction_seed", &train.feature_fraction_seed, "For the features of trees and nodes."},
      {"extra_seed", &train.extra_seed, "For `extra_trees`."},
      {"drop_seed", &train.drop_seed, "For DART."},
      {"objective_seed", &train.objective_seed, "For `rank_xendcg`."},
  };
}

}  // namespace

Section data_section(DataOptions& data) {
  ReadOptions& read = data.read;
  return {
      "data",
      "The tables and their columns. Only `train` and `label` are required. A column goes by its name, or by its "
      "place as `3` or `\"#3\"`, counted from 1.",
      {
          with_role(KeyRole::kInputPattern,
                    {"train", &data.train,
                     "The training table: a file, a folder, a glob, a list of parts, a query, a binned "
                     "dataset, or `-` for standard input."}),
          with_role(KeyRole::kInputPattern,
                    {"valid", &data.valid, "Validation sets. A path is named `valid`; a table gives names."}),
          with_role(KeyRole::kInputPattern,
                    {"test", &data.test, "Reported and gated like `valid`, but never steers training."}),
          {"valid_fraction",
           &data.valid_fraction,
           "The share of training rows held out as the set `valid`.",
           {0, 1, false, true}},
          {"test_fraction",
           &data.test_fraction,
           "The share of training rows held out as the set `test`.",
           {0, 1, false, true}},
          column({"label", Labels{&data}, "The column to predict, or a list of numeric or of yes/no columns."}),
          column({"weight", &data.weight, "A column of row weights. Rows of weight 0 are left out."}),
          column({"group", &data.group, "A column of query ids, for ranking. Splits keep a group whole."}),
          column({"init_score", &data.init_score, "A column that is added to the raw score."}),
          column({"exposure", &data.exposure,
                  "A positive column, such as years insured, that the mean is proportional to."}),
          column({"event", &data.event,
                  "Survival: a column that is 1 where the event was seen at the label's time, and 0 where the row was "
                  "censored."}),
          column({"time", &data.time, "A column that makes splits and folds chronological."}),
          {"time_features", &data.time_features,
           "Use `time` as a feature too, with its calendar parts. The presets do."},
          {"positive", &data.positive, "The positive one of two classes; by default the later in order."},
          {"drop_unlabelled", &data.drop_unlabelled, "Drop and count rows without a label, instead of failing."},
          column({"features", &data.features, "Use only these columns."}),
          column({"ignore", &data.ignore, "Use all columns but these."}),
          column({"categorical", &data.categorical, "Columns that are categories, even if they hold numbers."}),
          column({"numeric", &data.numeric, "Columns that must hold numbers."}),
          column({"dates", &data.dates, "Columns that must hold dates or times, such as `20240305`."}),
          column({"text", &data.text, "Columns of free text. The presets find them unless this is set."}),
          column(
              {"target_statistics", &data.target_statistics,
               "Gives levels their mean label and count. `auto`: those of large categories, or what a preset finds."}),
          {"format", &read.format, "Detected unless given.", {}, {}, "csv=tsv libsvm parquet jsonl=ndjson xlsx"},
          {"sheet", &read.sheet, "The sheet of a workbook; by default the first that is not hidden."},
          {"delimiter", &read.delimiter, "One character, or `tab`. Detected unless given."},
          {"decimal", &read.decimal, "The decimal mark. Detected unless given.", {}, {}, ". ,"},
          {"header", &read.header, "Whether the first row names the columns. Detected unless given."},
          {"skip_lines", &read.skip_lines, "Lines above the header. Detected unless given.", kNotNegative},
          {"comment", &read.comment, "Lines that begin with one of these texts are no rows."},
          {"quoting",
           &read.quoting,
           "How a quoted cell holds a quote; under `none` no cell is quoted. Detected unless given.",
           {},
           {},
           "double backslash none"},
          {"encoding", &read.encoding,
           "Of text files, by any name that `iconv --list` shows. By default the byte-order mark's, or else UTF-8."},
          {"missing", &read.missing, "Further spellings of a missing cell, in any column."},
          {"date_format", &read.date_format,
           "The order of day and month: `dmy`, `mdy`, or a pattern such as `%d/%m/%Y`."},
          {"time_zone", &read.time_zone,
           "The zone of times that name none, or an ambiguous one such as `CST`: `America/Chicago`. By default UTC."},
      }};
}

Section train_section(TrainParams& train) {
  Section section{
      "train", "The learner. Names, aliases, meanings and defaults are LightGBM's unless a row says otherwise.", {}};
  for (const auto keys_of :
       {boosting_keys, ensemble_keys, tree_keys, sampling_keys, objective_keys, bin_and_seed_keys}) {
    const std::vector<Key> keys = keys_of(train);
    section.keys.insert(section.keys.end(), keys.begin(), keys.end());
  }
  return section;
}

Section decision_section(DecisionOptions& decision) {
  return {"decision",
          "What is fitted on held-out rows after training, and stored in the model. See [decisions](decisions.md).",
          {
              {"calibrate",
               Mode(decision.calibrate),
               "Makes the predicted probabilities true rates.",
               {},
               {},
               "none=false isotonic platt=sigmoid"},
              {"threshold", &decision.threshold, "A prediction of at least this is the positive class.", kShare},
              {"coverage",
               &decision.coverage,
               "For regression: the share of labels that `lower` to `upper` is to hold.",
               {0, 1, true, true}},
          }};
}

Section device_section(DeviceOptions& device) {
  return {
      "device",
      "Where training runs. Nothing here changes the model.",
      {
          {"backend",
           Mode(device.backend),
           "`auto` takes a hardware GPU if the job repays its start-up. `vulkan` also takes a software driver, and "
           "never falls back.",
           {},
           {},
           "auto vulkan cpu"},
          {"index", &device.index, "The device or devices, as `trainer devices` numbers them; by default the best one.",
           kNotNegative},
          {"shares", &device.shares, "Each device's or MPI rank's share of the rows; by default equal.", kNotNegative},
          {"threads",
           &device.threads,
           "0 or -1: the cores this process may use, container quota included.",
           {-1, 1024},
           "num_threads num_thread nthread nthreads n_jobs"},
          {"memory_limit", ByteSize{&device.memory_limit},
           "The most memory to take on each device; by default what is free."},
          {"timeout", &device.timeout,
           "The seconds for which a busy device may finish nothing, or a rank be silent. 0: 60, or 300 for a software "
           "driver.",
           kNotNegative},
      }};
}

Section output_section(OutputOptions& output) {
  const auto path = [](std::string_view name, std::string& field, std::string_view help) {
    return with_role(KeyRole::kOutputPath, {name, &field, help});
  };
  return {
      "output",
      "What is written. An empty path turns an output off, and `-` is standard output.",
      {
          with_role(KeyRole::kInputPath, {"dir", &output.dir, "Where relative output paths go; created if absent."}),
          path("model", output.model, "The model. After a failed gate it goes to `MODEL.rejected` instead."),
          path("metrics", output.metrics, "Metrics, gates, history and timings, as JSON."),
          path("report", output.report, "A self-contained HTML report."),
          path("summary", output.summary, "A Markdown summary for a pull request or a job summary."),
          path("junit", output.junit, "The gates as JUnit XML."),
          path("predictions", output.predictions, "The out-of-fold predictions of `trainer cv`."),
          path("trials", output.trials, "The trials of `trainer tune`."),
          path("best_config", output.best_config, "The best config that `trainer tune` found."),
          {"checkpoint_every", &output.checkpoint_every,
           "Write `MODEL.checkpoint` every this many rounds. 0: only on a signal.", kNotNegative},
      }};
}

Section gate_section(Gate& gate) {
  return {
      "gates",
      "Checks that a model must pass. Each needs `min`, `max` or `baseline`.",
      {
          {"metric", &gate.metric, "Computed even if `train.metric` omits it. An undefined value fails."},
          {"min", &gate.min, "The least value that passes."},
          {"max", &gate.max, "The greatest value that passes."},
          {"on", &gate.on, "The sets to check; by default every validation and test set."},
          column({"by", &gate.by, "A column: the gate is checked for each of its values."}),
          {"min_rows", &gate.min_rows, "Values of `by` with fewer rows are passed over.", {1}},
          with_role(KeyRole::kInputPath,
                    {"baseline", &gate.baseline,
                     "A model to score on the same rows. It is read before training, so it may be `output.model`."}),
          {"max_regression", &gate.max_regression,
           "How much worse than the baseline the metric may be, in its own units.", kNotNegative},
          {"baseline_optional", &gate.baseline_optional, "Skip the comparison if the baseline does not exist yet."},
      }};
}

Section search_section(SearchOptions& search) {
  return {"search",
          "For `trainer tune`. Any other key names a parameter of `[train]` and gives its choices, as "
          "`num_leaves = [15, 31, 63]`, or its range, as `learning_rate = {min = 0.01, max = 0.3, log = true}`.",
          {
              {"trials", &search.trials, "The most trials.", {1, 1'000'000}},
              {"max_seconds", &search.max_seconds, "The time budget. 0: no limit.", kNotNegative},
              {"seed", &search.seed, "For the draws of the search."},
              {"prune", &search.prune, "End trials early that lag behind the others."},
          }};
}

std::vector<Section> plain_sections(Config& config) {
  return {data_section(config.data), train_section(config.train), decision_section(config.train.decision),
          device_section(config.device), output_section(config.output)};
}

const std::vector<Section>& default_sections() {
  static Config config;
  static Gate gate;
  static const std::vector<Section> kSections = [] {
    std::vector<Section> sections = plain_sections(config);
    sections.push_back(gate_section(gate));
    sections.push_back(search_section(config.search));
    return sections;
  }();
  return kSections;
}

const Section* find_section(std::string_view name) {
  const auto found = std::ranges::find(default_sections(), name, &Section::name);
  return found == default_sections().end() ? nullptr : &*found;
}

std::string Section::heading() const { return name == "gates" ? "[[gates]]" : "[" + std::string(name) + "]"; }

const Key* Section::find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(keys, [&](const Key& entry) { return entry.name == key || has_word(entry.aliases, key); });
  return found == keys.end() ? nullptr : &*found;
}

}  // namespace trainer
