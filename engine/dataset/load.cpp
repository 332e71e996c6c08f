#include "engine/dataset/load.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "engine/base/bytes.h"
#include "engine/base/error.h"
#include "engine/base/large_array.h"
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
  std::vector<std::string> names = {data.label, data.weight, data.group, data.init_score, data.time};
  for (const auto* list : {&data.features, &data.ignore, &data.categorical, &data.numeric, &data.dates}) {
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
    charge(loaded_.bin_seconds);
    return std::move(loaded_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Team& team() const { return *request_.division.team; }

  // Adds the time since the last charge.
  void charge(double& seconds) {
    const Clock::time_point before = std::exchange(charged_, Clock::now());
    seconds += std::chrono::duration<double>(charged_ - before).count();
  }

  ColumnSource open(const TableSpec& table, const std::vector<std::string>& names,
                    const std::function<void(SizeEstimate)>& on_estimate = {}, const Division& division = {}) {
    charge(loaded_.bin_seconds);
    ColumnSource source(request_.open_table(table, loaded_.schema.missing), names, on_estimate, division,
                        loaded_.schema.features.empty() ? nullptr : &loaded_.schema);
    charge(loaded_.read_seconds);
    return source;
  }

  void map_training_set(const std::string& path) {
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
    ColumnSource source = open(data.train, request_.schema != nullptr ? expected_columns(schema) : named_columns(data),
                               request_.on_estimate, request_.division);
    bind_roles(source, data, schema);

    if (request_.division.is_divided()) return read_divided(source);
    RoleReader roles = training_roles(source);
    const auto bin = [&](const BinTask& task) { return learn_and_bin(task, sample_of(task.rows)); };
    if (data.valid_fraction == 0) {
      loaded_.train = scored(source, read_table(source, roles, bin), "train");
      return;
    }
    auto [train, held_out] = hold_out(read_roles(source, roles), source.name());
    loaded_.train = scored(source, add_bins(source, std::move(train), bin), "train");
    loaded_.train.slices.clear();
    add_held_out(source, std::move(held_out));
  }

  RoleReader training_roles(ColumnSource& source) {
    return {source, request_, loaded_.schema, true,
            request_.data.valid_fraction > 0 ? request_.slice_columns : std::vector<std::string>()};
  }

  // A row's fate may depend on all others, so the leader settles it, and then tells each member which rows to bin.
  void read_divided(ColumnSource& source) {
    auto [train, held_out] = settle_roles_on_leader(source);
    ByteWriter settled;
    settled.put_texts(loaded_.schema.classes);
    const RowList leaders_sample = sample_of(rows_of(train));
    settled.put(leaders_sample.count);
    settled.put_array(leaders_sample.rows);
    const std::string bytes = team().broadcast(settled.bytes());
    ByteReader reader(bytes, "the leader's classes and sample");
    loaded_.schema.classes = reader.get_texts();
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
    if (held_out.data.row_count > 0) add_held_out(source, std::move(held_out));
  }

  // The rows to train on, then those held out. Only the leader gets any.
  std::array<NamedSet, 2> settle_roles_on_leader(ColumnSource& source) {
    RoleReader roles = training_roles(source);
    source.scan_own(RowList(source.row_count()), [&](const Piece& piece) { roles.read(piece); });
    roles.collect();
    if (!team().leads()) return {};
    if (request_.data.valid_fraction == 0) return {roles.finish(), NamedSet()};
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
    ColumnSource source = open(set.table, expected_columns(loaded_.schema));
    RoleReader roles(source, request_, loaded_.schema, false, request_.slice_columns);
    add_other_set(scored(source, read_table(source, roles, bin_beside_train()), set.name), set.name, is_test);
  }

  void add_held_out(ColumnSource& source, NamedSet table) {
    add_other_set(scored(source, add_bins(source, std::move(table), bin_beside_train()), "valid"), "valid", false);
  }

  [[nodiscard]] NamedSet scored(ColumnSource& source, NamedSet table, const std::string& name) const {
    for (SideScorer* scorer : request_.side_scorers) {
      if (!scorer->wants(name)) continue;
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
    data.sparse_starts = bins.sparse_starts;
    data.sparse_cells = bins.sparse_cells;
    return table;
  }

  // The rows to train on, then those held out.
  [[nodiscard]] std::array<NamedSet, 2> hold_out(const NamedSet& all, const std::string& file) const {
    const double share = request_.data.valid_fraction;
    const std::vector<u8> held =
        choose_held_out(all, share, !loaded_.schema.classes.empty(), request_.bins.data_random_seed);
    std::array<NamedSet, 2> parts;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const LargeArray<u32> rows(static_cast<std::size_t>(std::ranges::count(held, part)), request_.scratch_folder);
      if (rows.empty()) {
        fail(Fault::kData, "{}: data.valid_fraction = {} leaves no row to {} on; there are too few {}", file, share,
             part == 0 ? "train" : "validate",
             !all.times.empty() ? "distinct times" : (all.data.group_starts.empty() ? "rows" : "groups"));
      }
      for (u32 row = 0, count = 0; row < held.size(); ++row) {
        if (held[row] == part) rows[count++] = row;
      }
      parts[part] = take_rows(all, rows, request_.scratch_folder);
    }
    return parts;
  }

  const LoadRequest& request_;
  JobSets loaded_;
  Clock::time_point charged_ = Clock::now();
};

}  // namespace

JobSets load_data(const LoadRequest& request) { return Loader(request).load(); }

}  // namespace trainer
