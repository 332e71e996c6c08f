#include "engine/dataset/ingest/roles.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/outcomes.h"
#include "engine/dataset/gather.h"

namespace trainer {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

bool has_missing(std::span<const double> values) {
  std::atomic<bool> found = false;
  parallel_ranges(values.size(), std::size_t{1} << 16, [&](std::size_t begin, std::size_t end) {
    if (std::any_of(&values[begin], values.data() + end, [](double value) { return std::isnan(value); })) found = true;
  });
  return found;
}

// Returns the rows to leave out.
std::vector<u32> warn_of_totals(const ColumnSource& source, Totals totals) {
  if (totals.rows.empty()) return {};
  const std::string place = source.place(totals.rows.front());
  if (!totals.certain) {
    warn(Fault::kData, "{}: this may be a row of totals, as {}; if so, remove it", place, totals.sign);
    return {};
  }
  const std::size_t more = totals.rows.size() - 1;
  warn(Fault::kData,
       "{}: this is a row of totals, as {}, and is left out{}; remove such rows, or list their start in data.comment",
       place, totals.sign, more == 0 ? "" : fmt::format(" with {} more", more));
  return std::move(totals.rows);
}

Slice make_slice(const std::string& name, TextColumn<u32>& column) {
  std::vector<std::string> texts = column.merge(kNone);
  if (std::ranges::count(column.codes, kNone) > 0) texts.emplace_back();
  std::vector<std::string> sorted = texts;
  std::ranges::sort(sorted);
  std::vector<u32> place_of_code;
  for (const std::string& text : texts) {
    place_of_code.push_back(static_cast<u32>(std::ranges::lower_bound(sorted, text) - sorted.begin()));
  }
  for (u32& code : column.codes) code = code == kNone ? 0 : place_of_code[code];
  return {name, std::move(sorted), column.codes.share()};
}

// Groups come in the order of their first rows, and each keeps its rows in file order.
NamedSet order_by_group(const NamedSet& all, const RowList& rows, std::span<const u32> codes, std::size_t code_count,
                        const std::string& scratch_folder) {
  std::vector<u32> group_of_code(code_count, kNone);
  std::vector<u32> starts = {0};
  for (std::size_t i = 0; i < rows.count; ++i) {
    u32& group = group_of_code[codes[rows[i]]];
    if (group == kNone) {
      group = static_cast<u32>(starts.size() - 1);
      starts.push_back(0);
    }
    ++starts[group + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  std::vector<u32> next = starts;
  const LargeArray<u32> numbers(rows.count, scratch_folder);
  for (u32 i = 0; i < rows.count; ++i) numbers[next[group_of_code[codes[rows[i]]]]++] = i;
  const bool moved = !std::ranges::is_sorted(numbers);
  NamedSet table = all;
  if (moved || !rows.rows.empty()) {
    const LargeArray<u32> order(rows.count, scratch_folder);
    std::ranges::transform(numbers, order.begin(), [&](u32 i) { return rows[i]; });
    table = gather_rows(all, order, scratch_folder);
  }
  if (moved) table.data.row_numbers = numbers.share();
  table.data.group_starts = SharedArray<u32>(std::move(starts));
  return table;
}

}  // namespace

void bind_roles(ColumnSource& source, const DataOptions& data, Schema& schema) {
  const auto bound = [&](const std::string& name, Role role) {
    return name.empty() ? name : source.bind(name, role).name;
  };
  if (data.label.empty() && !source.heading().indexed) {
    fail(Fault::kUsage, "data.label is missing; add label = \"COLUMN\" under [data]");
  }
  schema.label = source.bind(data.label, Role::kLabel).name;
  schema.more_labels.clear();
  for (const std::string& name : data.more_labels) {
    const std::string label = bound(name, Role::kNamed);
    if (label == schema.label || std::ranges::count(schema.more_labels, label) > 0)
      fail(Fault::kUsage, "data.label lists {} twice", in_quotes(label));
    schema.more_labels.push_back(label);
  }
  schema.weight = bound(data.weight, Role::kWeight);
  schema.group = bound(data.group.empty() && source.heading().has_queries ? "qid" : data.group, Role::kGroup);
  schema.init_score_is_exposure = !data.exposure.empty();
  schema.init_score = bound(data.exposure.empty() ? data.init_score : data.exposure, offset_role(schema));
  schema.event = bound(data.event, Role::kEvent);
  schema.time = bound(data.time, Role::kTime);
  std::vector<std::string> numbers = {schema.label, schema.weight, schema.init_score};
  numbers.insert(numbers.end(), schema.more_labels.begin(), schema.more_labels.end());
  for (const std::string& name : numbers) {
    if (name.empty() || source.heading().indexed) continue;
    const SourceColumn column = source.bind(name, Role::kNamed);
    if (source.style(column).likely_type != CellType::kNumber) continue;
    Notation notation = schema.notations.contains(name) ? schema.notations[name] : Notation();
    if (source.note_decimal(column, notation)) schema.notations[name] = notation;
  }
  // A continued model keeps its own, as its new rows are read with both.
  for (const std::string& spelling : data.read.missing) {
    if (std::ranges::count(schema.missing, spelling) == 0) schema.missing.push_back(spelling);
  }
}

RoleReader::RoleReader(ColumnSource& source, const LoadRequest& request, Schema& schema, bool is_training,
                       const std::vector<std::string>& slice_columns)
    : source_(source),
      request_(request),
      schema_(schema),
      learns_classes_(is_training && request.schema == nullptr),
      label_(open_numbers(schema.label, Role::kLabel).value()),
      weight_(open_numbers(schema.weight, Role::kWeight)),
      init_score_(open_numbers(schema.init_score, offset_role(schema))),
      // Only the training rows are split by time.
      time_(open_numbers(is_training ? schema.time : "", Role::kTime)),
      slice_names_(slice_columns),
      named_totals_(source.team().leads() ? totals_by_name(source) : Totals()) {
  const auto open_texts = [&](const std::string& name, Role role) {
    return Texts{source.bind(name, role), {source, LargeArray<u32>(source.row_count(), request.scratch_folder)}};
  };
  if (!schema.event.empty()) event_ = source.bind(schema.event, Role::kEvent);
  if (!schema.group.empty()) group_ = open_texts(schema.group, Role::kGroup);
  for (const std::string& name : slice_columns) slices_.push_back(open_texts(name, Role::kNamed));

  for (const std::string& name : schema.more_labels) more_label_columns_.push_back(source.bind(name, Role::kNamed));
  if (!schema.more_labels.empty())
    more_labels_ = LargeArray<double>(source.row_count() * schema.more_labels.size(), request.scratch_folder);

  if (!learns_classes_) {
    if (!schema.classes.empty()) known_classes_.emplace(schema.classes);
    return;
  }
  const auto has_words = [&](const SourceColumn& column) {
    return source.style(column).likely_type != CellType::kNumber || source.style(column).has_booleans;
  };
  const bool looks_like_classes =
      has_words(label_.column) || std::ranges::any_of(more_label_columns_, has_words) || !request.data.positive.empty();
  if (label_kind() == LabelKind::kInfer ? !looks_like_classes : label_kind() == LabelKind::kNumber) return;
  schema.labels_are_answers = !schema.more_labels.empty();
  if (schema.more_labels.empty()) class_names_.emplace(source, label_.values);
}

LabelKind RoleReader::label_kind() const {
  return request_.label_kind == LabelKind::kInfer && !schema_.group.empty() ? LabelKind::kNumber : request_.label_kind;
}

std::optional<RoleReader::Numbers> RoleReader::open_numbers(const std::string& name, Role role) {
  if (name.empty()) return std::nullopt;
  Numbers numbers{source_.bind(name, role), role, CellType::kNumber,
                  LargeArray<double>(source_.row_count(), request_.scratch_folder)};
  if (role == Role::kTime && source_.style(numbers.column).likely_type != CellType::kNumber) {
    numbers.type = CellType::kDate;
    source_.settle_dates({numbers.column});
  }
  return numbers;
}

void RoleReader::Numbers::read(const Piece& piece) const {
  read_role(piece.batch, piece.column(column), role, type, values.subspan(piece.first, piece.batch.row_count()));
}

void RoleReader::read_several_labels(const Piece& piece) {
  std::vector<u32> columns = {piece.column(label_.column)};
  for (const SourceColumn& column : more_label_columns_) columns.push_back(piece.column(column));
  const std::size_t count = piece.batch.row_count();
  read_labels(piece.batch, columns, schema_,
              weight_ ? weight_->values.subspan(piece.first, count) : std::span<double>(),
              request_.data.drop_unlabelled, label_.values.subspan(piece.first, count),
              more_labels_.subspan(piece.first * more_label_columns_.size()));
}

void RoleReader::read(const Piece& piece) {
  const ColumnBatch& batch = piece.batch;
  if (weight_) weight_->read(piece);
  if (!more_label_columns_.empty()) {
    read_several_labels(piece);
  } else if (class_names_) {
    class_names_->put(piece, read_class_names(batch, piece.column(label_.column)));
  } else if (known_classes_) {
    known_classes_->read(batch, piece.column(label_.column), label_.values.subspan(piece.first, batch.row_count()));
  } else {
    label_.read(piece);
  }
  const auto own = [&](const Numbers& numbers) { return numbers.values.subspan(piece.first, batch.row_count()); };
  if (event_) censor_times(batch, piece.column(label_.column), piece.column(*event_), own(label_));
  if (time_) time_->read(piece);
  if (init_score_) {
    read_offsets(batch, piece.column(init_score_->column), init_score_->role,
                 weight_ ? own(*weight_) : std::span<double>(), own(*init_score_));
  }
  if (group_) group_->values.put(piece, read_groups(batch, piece.column(group_->column)));
  for (Texts& slice : slices_) slice.values.put(piece, read_texts(batch, piece.column(slice.column)));
}

void RoleReader::collect() {
  class_names_ ? class_names_->collect(source_) : collect_rows<double>(source_, label_.values);
  for (const std::optional<Numbers>* numbers : {&weight_, &init_score_, &time_}) {
    if (*numbers) collect_rows<double>(source_, (*numbers)->values);
  }
  if (!more_label_columns_.empty()) collect_rows<double>(source_, more_labels_, more_label_columns_.size());
  if (group_) group_->values.collect(source_);
  for (Texts& slice : slices_) slice.values.collect(source_);
}

// The labels of dropped rows become NaN, so that they add no class.
RowList RoleReader::choose_rows() {
  const std::span<double> labels = label_.values;
  Totals found = class_names_ || known_classes_ ? Totals() : totals_by_label(labels);
  found.add(named_totals_);
  const std::vector<u32> totals = warn_of_totals(source_, std::move(found));
  if (!weight_ && totals.empty() && !has_missing(labels)) return RowList(labels.size());
  const LargeArray<u32> rows(labels.size(), request_.scratch_folder);
  std::size_t kept = 0;
  std::size_t weightless = 0;
  for (u32 row = 0; row < labels.size(); ++row) {
    if (std::ranges::binary_search(totals, row)) {
      labels[row] = kMissing;
    } else if (weight_ && weight_->values[row] == 0) {
      labels[row] = kMissing;
      ++weightless;
    } else if (!std::isnan(labels[row])) {
      rows[kept++] = row;
    } else if (!request_.data.drop_unlabelled) {
      fail_missing(source_.place(row), label_.column.name, Role::kLabel);
    }
  }
  if (kept == 0) fail(Fault::kData, "{}: no row has both a label and a weight above 0", source_.name());
  if (weightless > 0) info("{}: dropped {} rows of weight 0", source_.name(), weightless);
  if (const std::size_t unlabelled = labels.size() - kept - weightless - totals.size(); unlabelled > 0) {
    info("{}: dropped {} rows without a label", source_.name(), unlabelled);
  }
  return kept == labels.size() ? RowList(kept) : RowList(rows.share().slice(0, kept));
}

LabelRequest RoleReader::label_request() const {
  const bool declared = std::ranges::any_of(
      request_.data.categorical, [&](const std::string& name) { return source_.spelling_of(name) == schema_.label; });
  return {source_.name(), schema_.label, label_kind(), request_.data.positive, declared};
}

// Whole numbers that a float64 cannot hold are read again, as names.
std::vector<std::string> RoleReader::reread_long_labels() {
  TextColumn<double> names(source_, LargeArray<double>(source_.row_count(), request_.scratch_folder));
  source_.scan(RowList(source_.row_count()), [&](const Piece& piece) {
    names.put(piece, read_class_names(piece.batch, piece.column(label_.column)));
  });
  std::vector<std::string> texts = names.merge(kMissing);
  if (texts.size() > 2) {
    fail(Fault::kUsage,
         "{}: the label {} holds whole numbers of more than 15 digits, which may be classes or amounts; set "
         "train.objective to multiclass or regression",
         source_.name(), in_quotes(schema_.label));
  }
  for (std::size_t row = 0; row < names.codes.size(); ++row) {
    if (!std::isnan(label_.values[row])) label_.values[row] = names.codes[row];
  }
  return texts;
}

void RoleReader::settle_classes(std::vector<std::string> names) {
  if (!learns_classes_ || label_kind() == LabelKind::kNumber) return;
  if (!schema_.more_labels.empty()) {
    const auto is_answer = [](double label) { return label == 0 || label == 1 || std::isnan(label); };
    schema_.labels_are_answers =
        std::ranges::all_of(label_.values, is_answer) && std::ranges::all_of(more_labels_, is_answer);
    return;
  }
  if (!class_names_ && are_few_long_wholes(label_.values)) names = reread_long_labels();
  schema_.classes = names.empty() ? infer_classes(label_.values, label_request())
                                  : learn_classes(label_.values, names, label_request());
}

NamedSet RoleReader::all_rows() {
  NamedSet table;
  table.data.row_count = source_.row_count();
  table.data.labels = label_.values.share();
  table.data.more_labels = more_labels_.share();
  if (weight_) table.data.weights = weight_->values.share();
  if (init_score_) table.data.init_scores = init_score_->values.share();
  if (time_) table.times = time_->values.share();
  for (std::size_t i = 0; i < slices_.size(); ++i)
    table.slices.push_back(make_slice(slice_names_[i], slices_[i].values));
  return table;
}

NamedSet RoleReader::finish() {
  const std::vector<std::string> names = class_names_ ? class_names_->merge(kMissing) : std::vector<std::string>();
  if (class_names_) mend_class_slips(label_.values, names, label_request());
  const RowList rows = choose_rows();
  settle_classes(names);
  if (group_) {
    const std::size_t group_count = group_->values.merge(kNone).size();
    return order_by_group(all_rows(), rows, group_->values.codes, group_count, request_.scratch_folder);
  }
  return rows.rows.empty() ? all_rows() : gather_rows(all_rows(), rows.rows, request_.scratch_folder);
}

}  // namespace trainer
