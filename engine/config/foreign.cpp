#include "engine/config/foreign.h"

#include <algorithm>
#include <array>
#include <string>

#include "engine/base/log.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

constexpr std::string_view kAny = ForeignKey::kAnyValue;

constexpr auto kForeignKeys = std::to_array<ForeignKey>({
    // These have their place in another section or command.
    {"task task_type", "\"train\"", "each task is a command; see trainer --help"},
    {"config config_file", "", "name one config on the command line and change it with --set"},
    {"data train train_data train_data_file data_filename", "", "use data.train"},
    {"valid test valid_data valid_data_file test_data test_data_file valid_filenames", "", "use data.valid"},
    {"label_column label", "", "use data.label"},
    {"weight_column weight", "", "use data.weight"},
    {"group_column group group_id query_column query query_id", "", "use data.group"},
    {"ignore_column ignore_feature blacklist", "", "use data.ignore"},
    {"categorical_feature cat_feature categorical_column cat_column categorical_features", "", "use data.categorical"},
    {"header has_header", "", "use data.header"},
    {"missing", "", "use data.missing"},
    {"output_model model_output model_out", "", "use output.model"},
    {"snapshot_freq save_period", "-1", "use output.checkpoint_every"},
    {"device_type device", "", "use device.backend"},
    {"gpu_platform_id gpu_device_id gpu_device_id_list gpu_id num_gpu", "", "use device.index"},
    {"save_binary is_save_binary is_save_binary_file", "false", "use trainer bin"},
    {"convert_model_language convert_model convert_model_file", "", "use trainer export"},
    {"output_result predict_result prediction_result predict_name prediction_name pred_name name_pred "
     "predict_raw_score is_predict_raw_score predict_rawscore raw_score predict_leaf_index is_predict_leaf_index "
     "leaf_index predict_contrib is_predict_contrib contrib predict_disable_shape_check",
     "", "see trainer predict --help"},
    {"start_iteration_predict num_iteration_predict pred_early_stop pred_early_stop_freq pred_early_stop_margin", "",
     "prediction uses every tree of the saved model"},
    {"tree_learner tree tree_type tree_learner_type", "\"serial\"", "rows are divided by device.index or by mpirun"},
    {"num_machines num_machine local_listen_port local_port port time_out machine_list_filename machine_list_file "
     "machine_list mlist machines workers nodes pre_partition is_pre_partition top_k topk",
     "", "rows are divided by device.index or by mpirun"},

    // These would change the model.
    {"monotone_constraints_method monotone_constraining_method mc_method", "\"basic\"", "only the basic method exists"},
    {"monotone_penalty monotone_splits_penalty ms_penalty mc_penalty", "0", "gains are not penalised by depth"},
    {"feature_contri feature_contrib fc fp feature_penalty cegb_penalty_feature_lazy cegb_penalty_feature_coupled", "",
     "gains are not weighted by feature"},
    {"cegb_tradeoff", "1", "use min_gain_to_split to charge for splits"},
    {"cegb_penalty_split", "0", "use min_gain_to_split to charge for splits"},
    {"forcedsplits_filename fs forced_splits_filename forced_splits_file forced_splits", "", "splits cannot be forced"},
    {"forcedbins_filename max_bin_by_feature", "", "max_bin applies to every feature"},
    {"refit_decay_rate refresh_leaf process_type", "", "use input_model to continue a model on new data"},
    {"bagging_by_query", "false", "bagging draws rows"},
    {"use_missing", "true", "missing values always get a learned direction"},
    {"zero_as_missing", "false", "list \"0\" in data.missing"},
    {"reg_sqrt", "false", "transform the label before training"},
    {"lambdarank_position_bias_regularization", "0", "position bias is not modelled"},
    {"first_metric_only", "true", "early stopping always watches the first metric"},
    {"multi_error_top_k", "1", "multi_error counts the top class"},
    {"auc_mu_weights", "", "use multi_logloss or multi_error"},
    {"quant_train_renew_leaf", "true", "leaves are always refitted from exact sums"},
    {"stochastic_rounding", "true", "narrow gradients are always rounded stochastically"},
    {"parser_config_file", "", "see the dialect keys of [data]"},
    {"is_provide_training_metric training_metric is_training_metric train_metric", "false",
     "name the training file as a further set in data.valid"},
    {"tree_method", "\"hist\"", "trees are always grown from histograms"},
    {"updater", "", "trees are always grown from histograms"},
    {"colsample_bylevel", "1", "use feature_fraction or feature_fraction_bynode"},
    {"num_parallel_tree", "1", "use boosting = \"rf\" for a forest"},
    {"sampling_method", "\"uniform\"", "use data_sample_strategy = \"goss\" to sample by gradient"},
    {"base_score", "", "use boost_from_average or data.init_score"},
    {"huber_slope", "", "the huber objective takes alpha, and is not XGBoost's pseudo-Huber"},
    {"sample_type normalize_type one_drop", "", "see uniform_drop and xgboost_dart_mode"},
    {"lambdarank_pair_method lambdarank_num_pair_per_sample", "", "use lambdarank_truncation_level"},
    {"enable_categorical", "true", "text columns and those in data.categorical are always categorical"},
    {"deterministic", "true", "training is always deterministic"},

    // These cannot change the model.
    {"verbosity verbose silent metric_freq output_freq", kAny, "use --quiet for less output"},
    {"force_col_wise force_row_wise histogram_pool_size hist_pool_size is_enable_sparse is_sparse enable_sparse sparse "
     "feature_pre_filter two_round two_round_loading use_two_round_loading",
     kAny, "the layout in memory is chosen from the data"},
    {"gpu_use_dp precise_float_parser", kAny, "numbers are always read and summed exactly"},
    {"saved_feature_importance_type importance_type", kAny, "trainer inspect shows both importances"},
});

constexpr std::string_view kNoStatistics = "categories are split directly, without CatBoost's counters";

constexpr auto kCatboostKeys = std::to_array<CatboostKey>({
    {"iterations", "train.num_iterations", "", ""},
    {"depth", "train.max_depth", "", ""},
    {"l2_leaf_reg", "train.lambda_l2", "", ""},
    {"loss_function", "train.objective", "", ""},
    {"custom_metric custom_loss", "train.metric", "", ""},
    {"border_count", "train.max_bin", "", ""},
    {"rsm", "train.feature_fraction_bynode", "", ""},
    {"one_hot_max_size", "train.max_cat_to_onehot", "", ""},
    {"od_wait", "train.early_stopping_round", "", ""},
    {"auto_class_weights", "train.class_weight", "", ""},
    {"thread_count", "device.threads", "", ""},
    {"cat_features", "data.categorical", "", ""},
    {"text_features", "data.text", "", ""},
    {"ignored_features", "data.ignore", "", ""},
    {"eval_fraction", "data.valid_fraction", "", ""},

    // These would change the model.
    {"bootstrap_type", "", "\"No\"", "rows are drawn by bagging_fraction, or by data_sample_strategy = \"goss\""},
    {"bagging_temperature mvs_reg", "", "0", "rows get no random weights; see bagging_fraction"},
    {"random_strength", "", "0", "gains get no noise; see extra_trees"},
    {"od_type", "", "\"Iter\"", "early_stopping_round is the only detector"},
    {"od_pval", "", "0", "early_stopping_round is the only detector"},
    {"use_best_model", "", "false", "set early_stopping_round, and the model ends at its best round"},
    {"best_model_min_trees", "", "1", "early stopping may keep a single round"},
    {"leaf_estimation_method", "", "\"Newton\"", "a leaf is one Newton step, or an exact percentile"},
    {"leaf_estimation_iterations", "", "1", "a leaf is one Newton step, or an exact percentile"},
    {"score_function", "", "\"NewtonL2\"", "splits are chosen by the second-order gain"},
    {"feature_border_type", "", "\"GreedyLogSum\"", "bins hold about equal numbers of rows"},
    {"per_float_feature_quantization input_borders", "", "", "max_bin applies to every feature"},
    {"has_time", "", "false", "name the column of times in data.time"},
    {"target_border", "", "", "turn the label into two classes first"},
    {"class_names", "", "", "classes are read from the label; data.positive chooses among two"},
    {"embedding_features", "", "", "give each dimension a column"},
    {"feature_weights first_feature_use_penalties per_object_feature_penalties", "", "",
     "gains are not weighted by feature"},
    {"langevin posterior_sampling approx_on_full_history", "", "false", "boosting is plain"},
    {"model_shrink_rate diffusion_temperature", "", "0", "boosting is plain"},
    {"simple_ctr combinations_ctr per_feature_ctr max_ctr_complexity ctr_description", "", "", kNoStatistics},

    // These only tune what is absent, or cannot change a model.
    {"ctr_target_border_count counter_calc_method ctr_leaf_count_limit store_all_simple_ctr model_size_reg "
     "final_ctr_computation_mode fold_permutation_block fold_len_multiplier permutation_count ctr_history_unit",
     "", kAny, kNoStatistics},
    {"leaf_estimation_backtracking sampling_frequency sampling_unit random_score_type model_shrink_mode "
     "penalties_coefficient bayesian_matrix_reg force_unit_auto_pair_weights sparse_features_conflict_fraction "
     "pool_metainfo_options allow_const_label classes_count",
     "", kAny, "leave it out"},
    {"nan_mode", "", kAny, "missing values always get a learned direction"},
    {"logging_level metric_period", "", kAny, "use --quiet for less output"},
    {"devices gpu_ram_part used_ram_limit pinned_memory_size gpu_cat_features_storage data_partition", "", kAny,
     "see [device]"},
    {"train_dir allow_writing_files save_snapshot snapshot_file snapshot_interval metadata output_borders", "", kAny,
     "see [output]"},
});

template <typename Entry, std::size_t kCount>
const Entry* find_named(const std::array<Entry, kCount>& table, std::string_view name) {
  const auto* found = std::ranges::find_if(table, [&](const Entry& entry) { return has_word(entry.names, name); });
  return found == table.end() ? nullptr : found;
}

}  // namespace

std::span<const ForeignKey> foreign_keys() { return kForeignKeys; }

const ForeignKey* find_foreign_key(std::string_view name) { return find_named(kForeignKeys, name); }

bool handle_foreign(const Value& setting) {
  const ForeignKey* key = find_foreign_key(setting.name);
  if (key == nullptr) return false;
  const std::string given = to_toml(parse_argument(setting));
  if (key->accepted == kAny) {
    warn(Fault::kUsage, "{}: {} has no effect; {}", setting.origin, setting.name, key->advice);
  } else if (key->accepted.empty()) {
    fail(Fault::kUsage, "{}: {} is not supported in [train]; {}", setting.origin, setting.name, key->advice);
  } else if (given != key->accepted) {
    fail(Fault::kUsage, "{}: {} = {} is not supported, only {} is; {}", setting.origin, setting.name, given,
         key->accepted, key->advice);
  }
  return true;
}

const CatboostKey* find_catboost_key(std::string_view name) { return find_named(kCatboostKeys, name); }

bool has_xgboost_names(const Value& table) {
  constexpr std::string_view kNames =
      "eta gamma min_split_loss booster tree_method eval_metric rate_drop subsample colsample_bytree colsample_bylevel "
      "colsample_bynode min_child_weight lambda reg_lambda reg_alpha enable_categorical";
  return std::ranges::any_of(table.items, [&](const Value& setting) {
    return has_word(kNames, setting.name) ||
           (setting.name == "objective" && setting.text.find(':') != std::string::npos);
  });
}

void warn_of_xgboost_alpha(const Value& table) {
  const Value* objective = table.find("objective");
  const Value* alpha = table.find("alpha");
  if (objective == nullptr || alpha == nullptr || objective->text != "reg:quantileerror") return;
  warn(Fault::kUsage,
       "{}: alpha is the quantile here, but the L1 penalty in XGBoost; write quantile_alpha or reg_alpha",
       alpha->origin);
}

int full_tree_leaves(int depth) {
  constexpr int kDeepestFull = 17;
  return 1 << (depth > 0 ? std::min(depth, kDeepestFull) : kDeepestFull);
}

}  // namespace trainer
