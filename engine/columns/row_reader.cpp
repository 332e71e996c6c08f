#include "engine/columns/row_reader.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "engine/base/in_order.h"
#include "engine/columns/batch_slice.h"
#include "engine/columns/class_finder.h"
#include "engine/columns/dictionary.h"
#include "engine/columns/outcomes.h"
#include "engine/columns/table_notation.h"

namespace trainer {
namespace {

constexpr std::size_t kWorksPerThread = 8;
constexpr std::size_t kWorkCells = std::size_t{1} << 17;
constexpr std::size_t kSparseWorkRows = 4096;

// One part of the table, and where it keeps each column that is wanted; kNone stands for those that are not.
struct OpenPart {
  std::unique_ptr<TablePart> part;
  std::vector<u32> features;
  u32 label = kNone;
  u32 weight = kNone;
  u32 group = kNone;
  u32 init_score = kNone;
  u32 event = kNone;
  std::vector<u32> labels;  // all, where there are several
  std::vector<u32> kept;

  OpenPart(std::unique_ptr<TablePart> opened, const Schema& schema, const RowRequest& request)
      : part(std::move(opened)) {
    const auto bind = [&](bool wanted, const std::string& name, Role role, std::string_view remedy = {}) {
      try {
        return wanted && !name.empty() ? part->find_column(name, role) : kNone;
      } catch (const Error& error) {
        fail(error.fault(), "{}{}", error.what(), remedy);
      }
    };
    std::vector<u32> dates;
    for (const Feature& feature : schema.features) {
      features.push_back(part->find_column(feature.column, Role::kFeature));
      if (cell_type(feature) == CellType::kDate) dates.push_back(features.back());
    }
    label = bind(request.labels, schema.label, Role::kLabel);
    if (request.labels && !schema.more_labels.empty()) {
      labels = {label};
      for (const std::string& name : schema.more_labels) labels.push_back(part->find_column(name, Role::kNamed));
    }
    event = bind(request.labels, schema.event, Role::kEvent);
    weight = bind(request.weights, schema.weight, Role::kWeight, "; --unweighted does without it");
    group = bind(request.groups, schema.group, Role::kGroup);
    init_score = bind(request.init_scores, schema.init_score, offset_role(schema),
                      "; predict and eval do without it under --no-init-score");
    for (const std::string& name : request.keep) kept.push_back(part->find_column(name, Role::kNamed));
    part->settle_dates(dates);
    for (SideScorer* scorer : request.side_scorers) scorer->bind(*part);
  }
};

// `names`, with the part's listed columns in the place of a "*" that names no column itself.
std::vector<std::string> without_star(const std::vector<std::string>& names, const TablePart& part) {
  std::vector<std::string> plain;
  for (const std::string& name : names) {
    if (name != "*" || part.look_up(name, Role::kMentioned)) {
      plain.push_back(name);
      continue;
    }
    for (const ColumnStyle& column : part.heading().columns) {
      const bool named = std::ranges::find(names, column.name) != names.end();
      if (column.listed && !column.name.empty() && !named) plain.push_back(column.name);
    }
  }
  return plain;
}

// Some of the rows that are read together.
struct Work {
  std::unique_ptr<ColumnBatch> columns;
  std::size_t first_row = 0;
  std::size_t row_count = 0;
  CodedTexts groups;
  std::vector<FeatureColumn> sparse;  // as in RowRequest::sparse_features
};

// `values` has equally many for each of the batch's rows.
template <typename T>
void keep_labelled(std::vector<T>& values, const std::vector<double>& labels) {
  const std::size_t width = values.size() / labels.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(labels[i / width])) std::swap(values[kept++], values[i]);
  }
  values.resize(kept);
}

}  // namespace

struct RowReader::State {
  State(TableParts parts, const Schema& model_schema, RowRequest wanted)
      : table(std::move(parts)),
        schema(model_schema),
        request(std::move(wanted)),
        reader(schema.features),
        classes(schema.classes),
        tally(schema.features.size()),
        types(schema.features.size()),
        works(kWorksPerThread * static_cast<std::size_t>(thread_count())) {
    open_next();
  }

  // Passes over empty parts. False at the end of the table.
  bool open_next() {
    std::unique_ptr<TablePart> part;
    while (!part && opened_count < table.openers.size()) {
      part = table.open(opened_count++, expected_columns(schema), Reading::kOnce, description);
    }
    if (!part) return false;
    if (!open) request.keep = without_star(request.keep, *part);
    for (Work& work : works) work.columns.reset();
    prepare_part(*part, &schema);
    if (!request.labels) part->keep_empty_rows();
    earlier_parts.lend_decimals(*part);
    open.emplace(std::move(part), schema, request);
    if (table.openers.size() > 1) {
      earlier_parts.lend_date_order(*open->part);
      earlier_parts.learn(*open->part);
    }
    for (std::size_t feature = 0; feature < types.size(); ++feature) {
      types[feature].check(*open->part, open->features[feature]);
    }
    for (std::size_t place = kept_columns.size(); place < open->kept.size(); ++place) {
      kept_columns.emplace_back(open->part->column_style(open->kept[place])).name = request.keep[place];
    }
    return true;
  }

  [[nodiscard]] bool by_columns() const { return request.sparse_features && open->part->heading().is_sparse(); }

  // Takes rows into the first works and returns those. They are all of one part.
  std::span<Work> take_rows(std::size_t& row_count, bool may_wait) {
    const std::size_t most_rows = max<std::size_t>(1, kWorkCells / (schema.features.size() + 1));
    std::size_t count = 0;
    while (open && count < works.size()) {
      Work& work = works[count];
      if (!work.columns) work.columns = open->part->make_batch();
      const bool is_live = open->part->allow_waiting(may_wait && count == 0);
      if (const std::size_t taken = open->part->take_next(*work.columns, by_columns() ? kSparseWorkRows : most_rows);
          taken > 0) {
        work.first_row = std::exchange(row_count, row_count + taken);
        work.row_count = taken;
        ++count;
      } else if (count > 0 || (is_live && !may_wait) || !open_next()) {
        break;
      }
    }
    return std::span(works).first(count);
  }

  void make_room(RowBatch& batch) const {
    const auto count_if_read = [&](u32 column) { return column == kNone ? 0 : batch.row_count; };
    batch.features.resize(by_columns() ? 0 : batch.row_count * schema.features.size());
    batch.columns.resize(by_columns() ? schema.features.size() : 0);
    batch.labels.resize(count_if_read(open->label));
    batch.more_labels.resize(batch.labels.size() * schema.more_labels.size());
    batch.weights.resize(count_if_read(open->weight));
    batch.init_scores.resize(count_if_read(open->init_score));
    batch.groups.resize(count_if_read(open->group));
    batch.faults.assign(request.faults_by_row ? batch.row_count : 0, {});
    batch.kept.resize(batch.row_count * open->kept.size());
    batch.side_scores.resize(request.side_scorers.size());
    for (std::size_t scorer = 0; scorer < batch.side_scores.size(); ++scorer) {
      batch.side_scores[scorer].resize(batch.row_count * request.side_scorers[scorer]->width());
    }
  }

  void score_beside(const Work& work, RowBatch& batch) const {
    for (std::size_t place = 0; place < batch.side_scores.size(); ++place) {
      const SideScorer& scorer = *request.side_scorers[place];
      const std::span all(batch.side_scores[place]);
      scorer.score(*work.columns,
                   all.subspan(work.first_row * scorer.width(), work.columns->row_count() * scorer.width()));
    }
  }

  void read_features(const Work& work, RowBatch& batch) {
    const std::size_t width = schema.features.size();
    const std::span out = std::span(batch.features).subspan(work.first_row * width, work.columns->row_count() * width);
    if (open->part->heading().is_sparse()) std::ranges::fill(out, 0);
    reader.read(*work.columns, open->features, [&](const FeatureValues& read) {
      const bool categorical = schema.features[read.feature].categorical();
      const std::size_t row_count = work.columns->row_count();
      std::size_t missing = std::isnan(read.absent) ? row_count - read.values.size() : 0;
      for (std::size_t row = 0; missing > 0 && row < row_count; ++row) out[row * width + read.feature] = read.absent;
      for (std::size_t i = 0; i < read.values.size(); ++i) {
        const double value = out[(read.sparse ? read.rows[i] : i) * width + read.feature] = read.values[i];
        missing += (categorical ? value == 0 : std::isnan(value)) ? 1 : 0;
      }
      tally.add(read.feature, {missing - read.unseen, read.unseen});
    });
  }

  void read_columns(Work& work) {
    work.sparse.clear();
    reader.read_some(*request.sparse_features, *work.columns, open->features, [&](const FeatureValues& read) {
      const bool categorical = schema.features[read.feature].categorical();
      std::size_t missing = std::isnan(read.absent) ? work.columns->row_count() - read.values.size() : 0;
      for (const double value : read.values) missing += (categorical ? value == 0 : std::isnan(value)) ? 1 : 0;
      tally.add(read.feature, {missing - read.unseen, read.unseen});
      work.sparse.emplace_back(read);
    });
  }

  // Leaves out the rows that will be dropped.
  void join_columns(std::span<const Work> filled, RowBatch& batch) const {
    std::vector<u32> new_rows(batch.row_count);
    for (u32 row = 0, kept = 0; row < new_rows.size(); ++row) {
      new_rows[row] =
          request.drop_unlabelled && !batch.labels.empty() && std::isnan(batch.labels[row]) ? kNone : kept++;
    }
    parallel_for(request.sparse_features->size(), [&](std::size_t place) {
      FeatureColumn& whole = batch.columns[(*request.sparse_features)[place]] = {};
      for (const Work& work : filled) {
        const FeatureColumn& piece = work.sparse[place];
        whole.sparse = piece.sparse;
        whole.absent = piece.absent;
        for (std::size_t i = 0; i < piece.values.size(); ++i) {
          const u32 row = new_rows[work.first_row + (piece.sparse ? piece.rows[i] : i)];
          if (row == kNone) continue;
          whole.values.push_back(piece.values[i]);
          if (piece.sparse) whole.rows.push_back(row);
        }
      }
    });
  }

  void note_indices(std::span<const u32> some) {
    if (!some.empty()) indices = {min(indices.lowest, some.front()), max(indices.highest, some.back())};
  }

  void read_roles(Work& work, RowBatch& batch) const {
    const ColumnBatch& columns = *work.columns;
    const auto part = [&](std::vector<double>& all) {
      return std::span(all).subspan(work.first_row, columns.row_count());
    };
    const auto read_numbers = [&](u32 column, Role role, std::vector<double>& all) {
      if (column != kNone) read_role(columns, column, role, CellType::kNumber, part(all));
    };
    read_numbers(open->weight, Role::kWeight, batch.weights);
    if (open->init_score != kNone) {
      read_offsets(columns, open->init_score, offset_role(schema),
                   open->weight == kNone ? std::span<double>() : part(batch.weights), part(batch.init_scores));
    }
    if (open->group != kNone) work.groups = read_groups(columns, open->group);
    if (open->label == kNone) return;
    if (const std::size_t more = schema.more_labels.size(); more > 0) {
      return read_labels(columns, open->labels, schema,
                         open->weight == kNone ? std::span<double>() : part(batch.weights), request.drop_unlabelled,
                         part(batch.labels), std::span(batch.more_labels).subspan(work.first_row * more));
    }
    if (schema.classes.empty()) {
      read_numbers(open->label, Role::kLabel, batch.labels);
      if (open->event != kNone) censor_times(columns, open->label, open->event, part(batch.labels));
    } else {
      classes.read(columns, open->label, part(batch.labels));
    }
    for (std::size_t row = 0; row < columns.row_count() && !request.drop_unlabelled; ++row) {
      const bool counts = batch.weights.empty() || batch.weights[work.first_row + row] > 0;
      if (counts && std::isnan(batch.labels[work.first_row + row])) {
        fail_missing(columns.place(row), open->part->column_name(open->label), Role::kLabel);
      }
    }
  }

  // Halves the rows until each fault has its own. Nothing is counted or kept here.
  // NOLINTNEXTLINE(misc-no-recursion)
  void find_faults(const ColumnBatch& columns, std::size_t begin, std::size_t end,
                   std::span<std::string> faults) const {
    try {
      const BatchSlice slice(columns, begin, end);
      reader.read(slice, open->features, [](const FeatureValues&) {});
      std::vector<double> offsets(end - begin);
      if (open->init_score != kNone) read_offsets(slice, open->init_score, offset_role(schema), {}, offsets);
    } catch (const Error& error) {
      if (end - begin > 1) {
        find_faults(columns, begin, (begin + end) / 2, faults);
        find_faults(columns, (begin + end) / 2, end, faults);
      } else if (faults[begin].empty()) {
        faults[begin] = error.what();
      }
    }
  }

  // Reads each run of sound rows as a work of its own.
  void read_past_faults(const Work& work, RowBatch& batch) {
    const std::span faults = std::span(batch.faults).subspan(work.first_row, work.row_count);
    work.columns->unpack_past_faults(faults);
    find_faults(*work.columns, 0, faults.size(), faults);
    for (std::size_t begin = 0, end = 0; begin < faults.size(); begin = end + 1) {
      for (end = begin; end < faults.size() && faults[end].empty();) ++end;
      if (end > begin) {
        Work sound;
        sound.columns = std::make_unique<BatchSlice>(*work.columns, begin, end);
        sound.first_row = work.first_row + begin;
        read_roles(sound, batch);
        read_features(sound, batch);
      }
      for (std::size_t feature = 0; end < faults.size() && feature < schema.features.size(); ++feature) {
        batch.features[(work.first_row + end) * schema.features.size() + feature] =
            schema.features[feature].categorical() ? 0 : std::nan("");
      }
    }
    read_kept(work, batch);
  }

  void read_kept(const Work& work, RowBatch& batch) const {
    const std::size_t width = open->kept.size();
    for (std::size_t place = 0; place < width; ++place) {
      const auto out = [&](std::size_t row) -> std::string& {
        return batch.kept[(work.first_row + row) * width + place];
      };
      CellBuffer spelt;
      const ColumnCells cells = as_text(work.columns->column(open->kept[place]), spelt);
      for (std::size_t row = 0; cells.sparse && row < work.columns->row_count(); ++row) out(row).assign(1, '0');
      for (std::size_t i = 0; i < cells.count; ++i) out(cells.row(i)) = cells[i];
    }
  }

  void number_groups(const Work& work, RowBatch& batch) {
    const std::vector<u32> numbers = groups.add(work.groups.values);
    std::ranges::transform(work.groups.codes, &batch.groups[work.first_row], [&](u32 code) { return numbers[code]; });
  }

  TableParts table;
  const Schema& schema;
  RowRequest request;
  std::size_t opened_count = 0;
  std::string description;
  std::optional<OpenPart> open;
  TableNotation earlier_parts;
  std::vector<ColumnStyle> kept_columns;
  FeatureReader reader;
  ClassFinder classes;
  Dictionary groups;
  FeatureTally tally;
  IndexRange indices;
  std::vector<TypeAgreement> types;  // [feature]
  std::vector<Work> works;
};

RowReader::RowReader(TableParts table, const Schema& schema, const RowRequest& request)
    : state_(std::make_unique<State>(std::move(table), schema, request)) {}

RowReader::~RowReader() = default;

bool RowReader::next(RowBatch& batch, bool may_wait) {
  State& state = *state_;
  batch.row_count = 0;
  const std::span<Work> works = state.take_rows(batch.row_count, may_wait);
  if (!state.open) return false;
  state.make_room(batch);
  parallel_in_order(works.size(), [&](std::size_t i) {
    if (state.request.faults_by_row) return state.read_past_faults(works[i], batch);
    works[i].columns->unpack();
    state.read_roles(works[i], batch);
    state.by_columns() ? state.read_columns(works[i]) : state.read_features(works[i], batch);
    state.read_kept(works[i], batch);
    state.score_beside(works[i], batch);
  });
  if (state.by_columns()) state.join_columns(works, batch);
  for (const Work& work : works) state.note_indices(work.columns->indices());
  if (!batch.groups.empty()) {
    for (const Work& work : works) state.number_groups(work, batch);
  }
  if (state.request.drop_unlabelled && !batch.labels.empty()) {
    for (auto* values : {&batch.features, &batch.weights, &batch.init_scores}) keep_labelled(*values, batch.labels);
    for (std::vector<double>& scores : batch.side_scores) keep_labelled(scores, batch.labels);
    keep_labelled(batch.more_labels, batch.labels);
    keep_labelled(batch.groups, batch.labels);
    keep_labelled(batch.kept, batch.labels);
    batch.row_count -= std::erase_if(batch.labels, [](double label) { return std::isnan(label); });
  }
  return !works.empty();
}

const std::vector<FeatureCounts>& RowReader::counts() const { return state_->tally.counts; }

IndexRange RowReader::indices_seen() const { return state_->indices; }

const std::vector<ColumnStyle>& RowReader::kept_columns() const { return state_->kept_columns; }

}  // namespace trainer
