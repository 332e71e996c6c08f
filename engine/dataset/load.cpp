#include "engine/dataset/load.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/error.h"
#include "engine/columns/feature_reader.h"
#include "engine/dataset/binned/dataset_file.h"
#include "engine/dataset/bins/binner.h"
#include "engine/dataset/gather.h"
#include "engine/dataset/ingest/roles.h"
#include "engine/dataset/ingest/sample.h"
#include "engine/dataset/leaks.h"

namespace trainer {
namespace {

// The columns that the config names.
std::vector<std::string> named_columns(const DataOptions& data) {
  std::vector<std::string> names = {data.label, data.weight,   data.group, data.init_score,
                                    data.time,  data.exposure, data.event};
  for (const auto* list :
       {&data.more_labels, &data.features, &data.ignore, &data.categorical, &data.numeric, &data.dates, &data.text}) {
    names.insert(names.end(), list->begin(), list->end());
  }
  return names;
}

// The source's rows that `table` holds, in file order.
RowList rows_of(const NamedSet& table) {
  if (table.file_rows.empty()) return RowList(table.data.row_count);
  if (table.data.row_numbers.empty()) return RowList(table.file_rows);
  std::vector<u32> rows(table.data.row_count);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[table.data.row_numbers[row]] = table.file_rows[row];
  return RowList(std::move(rows));
}

class Loader {
 public:
  explicit Loader(const LoadRequest& request) : request_(request) {}

  JobSets load() {
    const DataOptions& data = request_.data;
    if (!request_.binned_path.empty()) {
      map_training_set(request_.binned_path);
    } else {
      read_training_set();
    }
    loaded_.train.name = "train";
    loaded_.train_row_count = team().total(loaded_.train.data.row_count);
    if (!team().leads()) return std::move(loaded_);
    if (request_.schema == nullptr) warn_of_constant_columns(loaded_.schema.features);
    warn_of_leaks(loaded_.schema, loaded_.train.data);
    for (const NamedTable& set : data.valid) read_other_set(set, false);
    for (const NamedTable& set : data.test) read_other_set(set, true);
    if (latest_.data.row_count > 0) add_other_set(std::move(latest_), "test", true);
    if (request_.keeps_tables && !loaded_.sources.empty()) {
      loaded_.sources.resize(loaded_.others.size() + 1, loaded_.sources.front());
    }
    charge(loaded_.bin_seconds);
    return std::move(loaded_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Of the training table.
  struct Parts {
    NamedSet train{};
    NamedSet valid{};
    NamedSet test{};
  };

  [[nodiscard]] Team& team() const { return *request_.division.team; }

  // Adds the time since the last charge.
  void charge(double& seconds) {
    const Clock::time_point before = std::exchange(charged_, Clock::now());
    seconds += std::chrono::duration<double>(charged_ - before).count();
  }

  std::shared_ptr<ColumnSource> open(const TableSpec& table, const std::vector<std::string>& names,
                                     const std::function<void(SizeEstimate)>& on_estimate = {},
                                     const Division& division = {}) {
    charge(loaded_.bin_seconds);
    auto source = std::make_shared<ColumnSource>(request_.open_table(table, loaded_.schema.missing), names, on_estimate,
                                                 division, loaded_.schema.features.empty() ? nullptr : &loaded_.schema);
    if (request_.keeps_tables && request_.binned_path.empty()) loaded_.sources.push_back(source);
    charge(loaded_.read_seconds);
    return source;
  }

  void map_training_set(const std::string& path) {
    if (request_.data.test_fraction > 0) {
      fail(Fault::kUsage,
           "{} is binned, and holds no test set; unset data.test_fraction, and name a table in data.test", path);
    }
    DatasetFile file = map_dataset_file(path, request_);
    loaded_.mapped = file.mapped;
    loaded_.schema = std::move(file.schema);
    loaded_.train = std::move(file.train);
    if (file.held_out.data.row_count > 0) add_other_set(std::move(file.held_out), "valid", false);
    charge(loaded_.read_seconds);
  }

  void read_training_set() {
    const DataOptions& data = request_.data;
    Schema& schema = loaded_.schema;
    if (request_.schema != nullptr) schema = *request_.schema;
    const auto opened = open(data.train, request_.schema != nullptr ? expected_columns(schema) : named_columns(data),
                             request_.on_estimate, request_.division);
    ColumnSource& source = *opened;
    bind_roles(source, data, schema);

    if (request_.division.is_divided()) return read_divided(source);
    RoleReader roles = training_roles(source);
    const auto bin = [&](const BinTask& task) { return learn_and_bin(task, sample_of(task.rows)); };
    if (!holds_out()) {
      loaded_.train = scored(source, read_table(source, roles, bin), "train");
      return;
    }
    Parts parts = hold_out(read_roles(source, roles), source.name());
    loaded_.train = scored(source, add_bins(source, std::move(parts.train), bin), "train");
    if (!request_.keeps_tables) loaded_.train.slices.clear();
    add_held_out(source, std::move(parts));
  }

  [[nodiscard]] double valid_share() const { return request_.keeps_tables ? 0 : request_.data.valid_fraction; }
  [[nodiscard]] bool holds_out() const { return valid_share() > 0 || request_.data.test_fraction > 0; }

  // Whether the job will make the set "valid" of training rows.
  [[nodiscard]] bool slices_later() const {
    return request_.keeps_tables && (request_.data.valid_fraction > 0 || request_.data.valid.empty());
  }

  RoleReader training_roles(ColumnSource& source) {
    return {source, request_, loaded_.schema, true,
            holds_out() || slices_later() ? request_.slice_columns : std::vector<std::string>()};
  }

  // A row's fate may depend on all others, so the leader settles it, and then tells each member which rows to bin.
  void read_divided(ColumnSource& source) {
    Parts parts = settle_roles_on_leader(source);
    NamedSet train = std::move(parts.train);
    ByteWriter settled;
    settled.put_texts(loaded_.schema.classes);
    settled.put_flag(loaded_.schema.labels_are_answers);
    const RowList leaders_sample = sample_of(rows_of(train));
    settled.put(leaders_sample.count);
    settled.put_array(leaders_sample.rows);
    const std::string bytes = team().broadcast(settled.bytes());
    ByteReader reader(bytes, "the leader's classes and sample");
    loaded_.schema.classes = reader.get_texts();
    loaded_.schema.labels_are_answers = reader.get_flag();
    RowList sample(reader.get<std::size_t>());
    sample.rows = SharedArray<u32>(reader.get_array<u32>());
    train = deal_rows(request_.division, train);
    charge(loaded_.read_seconds);

    const SharedArray<u32> numbers = train.data.row_numbers;
    train.data.row_numbers = SharedArray<u32>(places_in_order(numbers));
    loaded_.train =
        add_bins(source, std::move(train), [&](const BinTask& task) { return learn_and_bin(task, sample); });
    loaded_.train = scored(source, std::move(loaded_.train), "train");
    loaded_.train.data.row_numbers = numbers;
    add_held_out(source, std::move(parts));
  }

  // Only the leader gets any rows.
  Parts settle_roles_on_leader(ColumnSource& source) {
    RoleReader roles = training_roles(source);
    source.scan_own(RowList(source.row_count()), [&](const Piece& piece) { roles.read(piece); });
    roles.collect();
    if (!team().leads()) return {};
    if (!holds_out()) return {.train = roles.finish()};
    return hold_out(roles.finish(), source.name());
  }

  [[nodiscard]] RowList sample_of(const RowList& rows) const {
    const BinOptions& options = request_.bins;
    return choose_sample(rows, static_cast<std::size_t>(options.bin_construct_sample_cnt), options.data_random_seed);
  }

  Dataset learn_and_bin(const BinTask& task, const RowList& sample) {
    Schema& schema = loaded_.schema;
    const std::vector<BinUsage> usage = request_.schema != nullptr
                                            ? relearn_features(task.source, sample, request_, schema)
                                            : learn_features(task.source, sample, request_, schema);
    return bin_training_rows(task, schema.features, usage);
  }

  void read_other_set(const NamedTable& set, bool is_test) {
    const auto opened = open(set.table, expected_columns(loaded_.schema));
    ColumnSource& source = *opened;
    RoleReader roles(source, request_, loaded_.schema, false, request_.slice_columns);
    add_other_set(scored(source, read_table(source, roles, bin_beside_train()), set.name), set.name, is_test);
  }

  void add_held_out(ColumnSource& source, Parts parts) {
    const auto binned = [&](NamedSet& table, const char* name) {
      return scored(source, add_bins(source, std::move(table), bin_beside_train()), name);
    };
    if (parts.valid.data.row_count > 0) add_other_set(binned(parts.valid, "valid"), "valid", false);
    if (parts.test.data.row_count > 0) latest_ = binned(parts.test, "test");
  }

  [[nodiscard]] NamedSet scored(ColumnSource& source, NamedSet table, const std::string& name) const {
    for (SideScorer* scorer : request_.side_scorers) {
      if (!scorer->wants(name) && !(name == "train" && slices_later() && scorer->wants("valid"))) continue;
      const SharedArray<double> scores = source.score(rows_of(table), *scorer);
      const SharedArray<u32>& order = table.data.row_numbers;
      table.side_scores[scorer->key()] = order.empty() ? scores : gather_scores(scores, order, scorer->width());
    }
    return table;
  }

  void add_other_set(NamedSet table, const std::string& name, bool is_test) {
    table.name = name;
    table.is_test = is_test;
    loaded_.others.push_back(std::move(table));
  }

  using BinRows = std::function<Dataset(const BinTask&)>;

  [[nodiscard]] BinRows bin_beside_train() const {
    return [this](const BinTask& task) { return bin_other_rows(task, loaded_.schema.features, loaded_.train.data); };
  }

  NamedSet read_roles(const ColumnSource& source, RoleReader& roles) {
    source.scan(RowList(source.row_count()), [&](const Piece& piece) { roles.read(piece); });
    NamedSet table = roles.finish();
    charge(loaded_.read_seconds);
    return table;
  }

  // If every row is likely to be kept, the roles are read in the same pass as the features.
  NamedSet read_table(ColumnSource& source, RoleReader& roles, const BinRows& bin) {
    if (roles.may_drop_rows()) return add_bins(source, read_roles(source, roles), bin);
    const Dataset bins =
        bin({source, RowList(source.row_count()), request_, [&](const Piece& piece) { roles.read(piece); }});
    NamedSet table = roles.finish();
    // Rows of totals are known only once all labels are.
    if (table.data.row_count < source.row_count()) return add_bins(source, std::move(table), bin);
    return with_bins(std::move(table), bins);
  }

  NamedSet add_bins(ColumnSource& source, NamedSet table, const BinRows& bin) const {
    const Dataset bins = bin({source, rows_of(table), request_, {}});
    return with_bins(std::move(table), bins);
  }

  // `bins` has the table's rows in file order.
  [[nodiscard]] NamedSet with_bins(NamedSet table, Dataset bins) const {
    Dataset& data = table.data;
    if (!data.row_numbers.empty()) bins = gather_rows(bins, data.row_numbers, request_.scratch_folder);
    data.layout = bins.layout;
    data.bins = bins.bins;
    data.values = bins.values;
    data.sparse_starts = bins.sparse_starts;
    data.sparse_cells = bins.sparse_cells;
    return table;
  }

  // Each share is of all the rows. The test set goes first, so that in time order it is the latest.
  [[nodiscard]] Parts hold_out(NamedSet all, const std::string& file) const {
    Parts parts{.train = std::move(all)};
    const auto cut_off = [&](double share, const char* key) {
      const auto [kept, held] = hold_out_rows(parts.train, share, !loaded_.schema.classes.empty(),
                                              request_.bins.data_random_seed, fmt::format("{}: data.{}", file, key));
      NamedSet taken = take_rows(parts.train, held, request_.scratch_folder);
      parts.train = take_rows(parts.train, kept, request_.scratch_folder);
      return taken;
    };
    const double test_share = request_.data.test_fraction;
    if (test_share > 0) parts.test = cut_off(test_share, "test_fraction");
    if (valid_share() > 0) parts.valid = cut_off(valid_share() / (1 - test_share), "valid_fraction");
    return parts;
  }

  const LoadRequest& request_;
  JobSets loaded_;
  NamedSet latest_;  // of data.test_fraction; it is the last set
  Clock::time_point charged_ = Clock::now();
};

}  // namespace

JobSets load_data(const LoadRequest& request) { return Loader(request).load(); }

}  // namespace trainer
