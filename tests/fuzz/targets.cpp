#include "tests/fuzz/targets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <stdexcept>

#include "engine/backend/cpu/backend.h"
#include "engine/base/block_checksum.h"
#include "engine/base/read_file.h"
#include "engine/base/text.h"
#include "engine/boost/checkpoint.h"
#include "engine/columns/feature_reader.h"
#include "engine/columns/limits.h"
#include "engine/columns/row_reader.h"
#include "engine/config/conversion.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/model/describe.h"
#include "engine/model/formats/export.h"
#include "engine/model/formats/import.h"
#include "engine/model/model_file.h"
#include "engine/predict/cpu/explainer.h"
#include "engine/predict/cpu/predictor.h"
#include "engine/read/text/dialect.h"
#include "tests/data/support.h"
#include "tests/model/random_model.h"

namespace trainer {
namespace {

using Seeds = std::vector<std::string>;

std::string with_sum(std::string_view body, u64 sum) { return std::string(body).append(bytes_of(std::array{sum})); }
std::string without_sum(const std::string& file) { return file.substr(0, file.size() - sizeof(u64)); }

// A short run on the CPU.
struct SmallRun {
  SmallRun(const Schema& schema, const Dataset& data) {
    problem.schema = &schema;
    problem.sets = {data, data};
    problem.set_names = {"train", "valid"};
    backend->load(problem.sets);
    TrainParams params;
    params.objective = "regression";
    params.metric = {"l2"};
    params.num_iterations = 3;
    params.num_leaves = 4;
    params.min_data_in_leaf = params.min_data_per_group = 1;
    booster = std::make_unique<Booster>(*backend, params, problem);
  }

  Model finish() const {
    while (!booster->finished()) booster->add_round();
    return booster->model(booster->round_count());
  }

  BoostingInput problem;
  std::unique_ptr<Backend> backend = cpu::make_backend(false);
  std::unique_ptr<Booster> booster;
};

// Text

LoadRequest text_request(const ScratchFile& file, const std::string& format) {
  LoadRequest request;
  request.data.read.format = format;
  set_table(request, file);
  request.data.label = "#1";
  request.label_kind = LabelKind::kNumber;
  request.bins.min_data_in_bin = 1;
  return request;
}

std::string layout_of(const LoadRequest& request, const std::vector<std::string>& names) {
  Input input = open_input(request.data.train.paths.front(), request.data.read);
  return detect_dialect(input, request.data.read, names).description;
}

// Training and prediction read a file by separate paths, which must give each row the same bins.
void read_twice(std::string_view bytes, const std::string& format) {
  const ScratchFile file(bytes);
  const LoadRequest request = text_request(file, format);
  const JobSets loaded = load_data(request);
  const Dataset& data = loaded.train.data;
  const std::vector<Feature>& features = loaded.schema.features;
  // The model's names are more evidence of where the header is than training had, and may rightly overrule its guess.
  if (layout_of(request, {}) != layout_of(request, expected_columns(loaded.schema))) return;

  // Training leaves out rows of totals.
  if (!loaded.train.file_rows.empty() && data.row_numbers.empty()) return;

  RowReader reader(request.open_table(request.data.train, {}), loaded.schema, {.labels = true});
  std::size_t row = 0;
  for (RowBatch batch; reader.next(batch);) {
    expect(row + batch.row_count <= data.row_count, "prediction reads no more rows than training");
    for (std::size_t at = 0; at < batch.row_count && data.row_numbers.empty(); ++at) {
      for (u32 feature = 0; feature < features.size(); ++feature) {
        expect(features[feature].bin_of(batch.features[at * features.size() + feature]) == data.bin(row + at, feature),
               "training and prediction read the same value");
      }
    }
    row += batch.row_count;
  }
  expect(row == data.row_count, "prediction reads every row");
}

constexpr std::string_view kPlainTable =
    "y,size,colour\n1,1.5,red\n2,-3e2,blue\n5,,red\n9,4,green\n3,2,blue\n7,8,red\n";

Seeds delimited_seeds() {
  std::string wide = "\xff\xfe";
  for (const char letter : kPlainTable) wide += {letter, '\0'};
  return {
      std::string(kPlainTable),
      wide,
      "\xef\xbb\xbfsep=;\r\ny;\"a;b\";c\r\n1,5;1.234,5;\"x\r\ny\"\r\n2,5;7,25;\"\"\"\"\r\n;;\r\n3;NA;caf\xc3\xa9\r\n",
      "Sales\r# by day\r\ry\twhen\tpaid\t\r1\t2024-02-29 10:00:00+01:00\tTRUE\t\r2\t2024-03-01T23:59:59Z\tfalse\t\r",
      "y|day|town\n1 | 31/12/2020 | K\xc3\xb6ln\n2 | 01/02/2021 | Gen\xc3\xa8ve\n3 | 05/06/2021 | K\xc3\xb6ln\n",
      "y,price,at\nkW,USD,UTC\n1,\"($1,200.50)\",Tue Mar 05 14:07:09 CET 2024\n2,$ -,20240305T140709Z\n3,$7,NaT\n",
      "y,month\n1,2024Q1\n# page 2\n2,Mar-24\n,\n3,2024-W10\n",
      "y\tname\tshare\n1\t\"Night\t5%\n2\tDisk 5\"\t7.5%\n3\tred\t-\n4\tred\t1%\n",
      "y,item\n1,\"15\\\" screen, black\"\n2,cable\n3,\"a\\\\b\"\n",
      "1,0.5,3\n2,0.25,inf\n3,-.5,1\n"};
}

// Every index up to the highest is a feature, and under the sanitizers a million of them take half a minute.
void read_narrow_libsvm(std::string_view bytes) {
  constexpr std::size_t kMostFeatures = 5000;
  std::size_t number = 0;
  for (const char letter : bytes) {
    if (letter == ':' && number > kMostFeatures && number <= kMaxColumns) return;
    number = is_digit(letter) ? std::min<std::size_t>(number * 10 + (letter - '0'), kMaxColumns + 1) : 0;
  }
  read_twice(bytes, "libsvm");
}

Seeds libsvm_seeds() {
  return {"1 1:0.5 3:2\n0 2:1e3\n2 1:-1 40:nan # remark\n", "2 qid:7 0:1 2:3\r\n0 qid:7 1:4\r\n1 qid:8 0:2\r\n"};
}

// As `predict --on-error row` does. Where the plain reader gets through, no row may be blamed.
void read_past_bad_rows(std::string_view bytes) {
  static const Schema schema = load_data(text_request(ScratchFile(kPlainTable), "csv")).schema;
  const ScratchFile file(bytes);
  const auto read = [&](bool faults_by_row) {
    RowReader reader(open_table({.paths = {file.path()}}, {}), schema, {.faults_by_row = faults_by_row});
    std::string values;
    for (RowBatch batch; reader.next(batch);) values += bytes_of(batch.features);
    return values;
  };
  const std::string past_faults = read(true);
  expect(read(false) == past_faults, "a sound table reads alike with and without --on-error");
}

Seeds bad_row_seeds() {
  return {std::string(kPlainTable), "{\"size\": 1.5, \"colour\": \"red\"}\n{\"size\": NaN}\n{\"colour\": \"blue\"}\n"};
}

// Models

constexpr std::size_t kModelHeaderBytes = 36;

void use_model(const Model& model) {
  const std::string bytes = encode_model(model);
  expect(encode_model(decode_model(bytes, "copy")) == bytes, "a model survives its file");
  expect(!describe_model(model).empty() && !export_json(model).empty(), "a model can be shown");
  if (!model.trees.empty()) expect(!tree_as_graphviz(model, 0).empty(), "a tree can be shown");

  const std::vector<double> row = random_rows(model, 1);
  std::vector<double> scores(model.output_count);
  Predictor(model).raw_scores({row, 1}, scores);
  expect(bytes_of(scores) == bytes_of(model.raw_scores(row)), "the predictor equals the plain walk");
  std::vector<double> contributions(contribution_count(model));
  Explainer(model).explain({row, 1}, contributions);
  model.predict(scores);
  if (model.decision.interval) (void)model.decision.interval->around(scores[central_quantile(model.quantiles)], scores);
  if (model.decision.empty() && model.quantiles.empty()) export_lightgbm(model);
  export_onnx(model, OnnxOperators::kDouble);
}

Model seed_model(u32 class_count) {
  return random_model({.feature_count = 3, .class_count = class_count, .round_count = 2, .leaf_count = 4});
}

// One feature of each kind.
Model with_derived(Model model) {
  std::vector<Feature>& features = model.schema.features;
  const auto number = static_cast<u32>(features.size());
  const auto add = [&](const std::string& name) -> Feature& {
    Feature& feature = features.emplace_back();
    feature.name = feature.column = name;
    return feature;
  };
  add("number");
  add("category").kind = FeatureKind::kCategorical;
  const auto table =
      std::make_shared<LevelTable>(LevelTable{{std::make_shared<Levels>(Levels{number, {}, {1, 2}}),
                                               std::make_shared<Levels>(Levels{number + 1, {"", "a"}, {}})},
                                              {0, 1, 2, 0}});
  const auto words = std::make_shared<Vocabulary>(Vocabulary{true, {7, 9}, {1.5, 2}});
  using Kind = Derivation::Kind;
  for (const Derivation& derived :
       {Derivation{Kind::kLookup, {0.5, -1}, table}, Derivation{Kind::kLookup, {3, 1}, table},
        Derivation{Kind::kWords, {1, -1}, {}, words}, Derivation{},
        Derivation{Kind::kSum, {2}, {}, {}, {number}, {0.25}}}) {
    add(std::to_string(features.size())).derived = std::make_shared<Derivation>(derived);
  }
  return model;
}

Seeds model_seeds() {
  const Polyline rising{{0, 0.5, 1}, {0.1, 0.2, 0.9}};
  Model binary = seed_model(1);
  binary.transform = Transform::kSigmoid;
  binary.decision = {.curves = {rising}, .threshold = 0.3};
  binary.reference = {.score_edges = {0}, .score_counts = {3, 4}};
  for (const Feature& feature : binary.schema.features)
    binary.reference.bin_counts.emplace_back(feature.bin_count(), 2);
  Model band = seed_model(3);
  band.schema.classes.clear();
  band.transform = Transform::kAscending;
  band.quantiles = {0.1, 0.5, 0.9};
  band.decision.interval = Interval{.coverage = 0.8, .margin = rising};
  Seeds seeds = {encode_model(seed_model(1)), encode_model(seed_model(3)), encode_model(with_derived(seed_model(1))),
                 encode_model(binary), encode_model(band)};
  for (std::string& seed : seeds) seed.erase(0, kModelHeaderBytes);
  return seeds;
}

Seeds import_seeds() {
  return {export_lightgbm(seed_model(1)), export_lightgbm(seed_model(3)),
          read_file("tests/model/fixtures/xgboost.json"), read_file("tests/model/fixtures/xgboost.ubj"),
          read_file("tests/model/fixtures/catboost.json")};
}

// Other tools' parameters

void convert_and_read(std::string_view bytes) {
  const ParameterFile parameters = parse_parameters(read_config_text(ScratchFile(bytes).path()), "input");
  const ScratchFile config(write_conversion(convert_parameters(parameters, std::nullopt)));
  try {
    read_toml(config.path());
  } catch (const Error& error) {
    expect(false, std::string("a conversion is TOML, but ") + error.what());
  }
}

Seeds parameter_seeds() {
  return {
      "task = train\nobjective = binary # two classes\ndata = a.csv\nvalid = b.csv,c.csv\nlabel = 1\n"
      "ignore_column = 0,2\nweight = name:w\nmetric = auc,none\nmc = 1,0\n",
      R"({"objective": "reg:gamma", "alpha": 1, "max_depth": 9, "missing": NaN, "eval_metric": ["mae", "aucpr"]})",
      R"({"learner": {"generic_param": {"seed": "1"}, "metrics": [{"name": "auc"}], "p": {"booster": "dart"}}})",
      R"({"loss_function": "Huber:delta=2", "custom_metric": ["NDCG:top=3"], "class_weights": [1, 2], "rsm": 1})"};
}

// Binned datasets

void train_on_dataset(std::string_view body) {
  const std::string bytes = with_sum(body, block_checksum(body));
  const auto words = std::make_shared<std::vector<u64>>(bytes.size() / sizeof(u64) + 1);
  std::memcpy(words->data(), bytes.data(), bytes.size());
  const DatasetFile file = parse_dataset_file({{reinterpret_cast<char*>(words->data()), bytes.size()}, words}, "input");
  for (const NamedSet* table : {&file.train, &file.held_out}) {
    if (table->data.row_count == 0) continue;
    const std::string flaw = find_flaw(SmallRun(file.schema, table->data).finish());
    expect(flaw.empty(), "training gives a sound model, but " + flaw);
  }
}

Seeds dataset_seeds() {
  std::string sparse;
  for (int row = 0; row < 80; ++row) sparse += fmt::format("{} {}:1 {}:2\n", row % 3, row % 40, 40 + row % 7);
  const ScratchFile text(sparse);
  const std::string path = fmt::format("{}/trainer-seed-{}", temporary_folder(), getpid());
  LoadRequest request = text_request(text, "libsvm");
  request.bins.enable_bundle = false;
  make_dataset_file(request, path);
  const std::string binned = read_file(path);
  unlink(path.c_str());
  return {without_sum(read_file("tests/data/version1.dataset")), without_sum(binned)};
}

// Checkpoints

SmallRun plain_run() {
  static const JobSets loaded = load_data(text_request(ScratchFile(kPlainTable), "csv"));
  return {loaded.schema, loaded.train.data};
}

void resume_from(std::string_view body) {
  const Checkpoint checkpoint = decode_checkpoint(with_sum(body, checksum(body)), "input");
  const SmallRun run = plain_run();
  Booster& booster = *run.booster;
  check_state_fits(checkpoint.state, booster.state(), booster.growth(), *run.problem.sets.front().layout, "input",
                   booster.scoring().output_count);
  booster.restore(checkpoint.state);
  const std::string flaw = find_flaw(run.finish());
  expect(flaw.empty(), "a resumed run gives a sound model, but " + flaw);
}

Seeds checkpoint_seeds() {
  const SmallRun run = plain_run();
  run.booster->add_round();
  run.booster->add_round();
  return {without_sum(encode_checkpoint(std::array{Parameter{"num_leaves", "4"}}, run.booster->state()))};
}

}  // namespace

void expect(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("broken promise: " + promise);
}

bool FuzzTarget::accepts(std::string_view bytes) const {
  set_silent(true);
  clear_warnings();
  try {
    run(bytes);
    return true;
  } catch (const Error& error) {
    const std::string message = error.what();
    expect(error.fault() == Fault::kData || error.fault() == Fault::kUsage, "the input is blamed: " + message);
    return false;
  }
}

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets = [] {
    std::vector<FuzzTarget> all = {
        {"delimited", [](std::string_view bytes) { read_twice(bytes, "csv"); }, delimited_seeds},
        {"libsvm", read_narrow_libsvm, libsvm_seeds},
        {"bad_rows", read_past_bad_rows, bad_row_seeds},
        {"model", [](std::string_view body) { use_model(decode_model(seal_model_body(body), "input")); }, model_seeds},
        {"import", [](std::string_view bytes) { use_model(import_model(bytes, "input")); }, import_seeds},
        {"parameters", convert_and_read, parameter_seeds},
        {"dataset", train_on_dataset, dataset_seeds},
        {"checkpoint", resume_from, checkpoint_seeds}};
    std::ranges::copy(format_targets(), std::back_inserter(all));
    std::ranges::copy(setting_targets(), std::back_inserter(all));
    return all;
  }();
  return targets;
}

}  // namespace trainer
