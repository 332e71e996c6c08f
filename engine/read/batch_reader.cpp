#include "engine/read/batch_reader.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/dataset/ingest/classes.h"
#include "engine/dataset/ingest/dictionary.h"
#include "engine/dataset/ingest/feature_reader.h"
#include "engine/dataset/load.h"
#include "engine/read/text/chunks.h"

namespace trainer {
namespace {

constexpr std::size_t kBlocksPerThread = 8;
constexpr std::size_t kBlockCells = std::size_t{1} << 17;
// How far a pipe is read ahead for a date that shows the order of day and month.
constexpr std::size_t kLookaheadBytes = std::size_t{32} << 20;

// One file of the table, and where it keeps each column that is wanted; kNone stands for those that are not.
struct OpenFile {
  Input input;
  TableFile file;
  std::vector<u32> features;
  u32 label = kNone;
  u32 weight = kNone;
  u32 group = kNone;
  u32 init_score = kNone;
  std::vector<u32> kept;
  std::optional<ChunkStream> chunks;  // unless the file is empty

  OpenFile(const std::string& path, const Schema& schema, const BatchRequest& request)
      : input(open_input(path, request.read)), file(input, request.read, expected_columns(schema)) {
    if (file.dialect().columns.empty()) return;
    const auto bind = [&](bool wanted, const std::string& name, Role role, std::string_view remedy = {}) {
      try {
        return wanted && !name.empty() ? file.find_column(name, role) : kNone;
      } catch (const Error& error) {
        fail(error.fault(), "{}{}", error.what(), remedy);
      }
    };
    for (const Feature& feature : schema.features) features.push_back(file.find_column(feature.column, Role::kFeature));
    label = bind(request.labels, schema.label, Role::kLabel);
    weight = bind(request.weights, schema.weight, Role::kWeight, "; --unweighted does without it");
    group = bind(request.groups, schema.group, Role::kGroup);
    init_score = bind(request.init_scores, schema.init_score, Role::kInitScore,
                      "; predict and eval do without it under --no-init-score");
    for (const std::string& name : request.keep) kept.push_back(file.find_column(name, Role::kNamed));
    if (file.dialect().has_ambiguous_dates) settle_dates(path, schema, request.read);
    chunks.emplace(*input.text, file);
  }

  void settle_dates(const std::string& path, const Schema& schema, const ReadOptions& options) {
    std::vector<u32> dates;
    for (std::size_t i = 0; i < features.size(); ++i) {
      if (cell_type(schema.features[i]) == CellType::kDate) dates.push_back(features[i]);
    }
    if (dates.empty()) return;
    if (input.stored_bytes > 0 && path != "-") {
      file.set_date_order(find_date_order(*open_input(path, options).text, file, dates));
      return;
    }
    std::string_view ahead = input.text->peek(kLookaheadBytes);
    if (ahead.size() >= kLookaheadBytes) ahead = ahead.substr(0, ahead.find_last_of("\r\n") + 1);
    const StoredText stored{nullptr, 0, std::string(ahead), ahead.size()};
    file.set_date_order(find_date_order(*stored.stream(), file, dates));
  }
};

// Some rows of a batch.
struct Work {
  Block block;
  u64 first_line = 0;
  std::size_t first_row = 0;
  CodedTexts groups;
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

struct BatchReader::State {
  State(const Schema& model_schema, const BatchRequest& wanted)
      : schema(model_schema),
        request(wanted),
        paths(expand_paths(wanted.paths)),
        reader(schema.features),
        classes(schema.classes),
        tally(schema.features.size()),
        works(kBlocksPerThread * static_cast<std::size_t>(thread_count())) {
    request.read.missing.insert(request.read.missing.end(), schema.missing.begin(), schema.missing.end());
    open_next();
  }

  bool open_next() {
    if (opened_count == paths.size()) return false;
    const std::string before = open ? open->file.dialect().description : "";
    open.emplace(paths[opened_count++], schema, request);
    const TableFile& file = open->file;
    if (!open->chunks) {
      report_empty_file(file, paths.size());
    } else if (file.dialect().description != before) {
      info("{}: {}", file.name(), file.dialect().description);
    }
    return true;
  }

  // Reads text into the first works and returns them. They are all of one file.
  std::span<Work> take_text(std::size_t& row_count) {
    const std::size_t most_rows = max<std::size_t>(1, kBlockCells / (schema.features.size() + 1));
    for (std::size_t count = 0;;) {
      const auto chunk = open->chunks ? open->chunks->next(works[count].block.text(), most_rows) : std::nullopt;
      if (chunk && chunk->row_count > 0) {
        works[count].first_line = chunk->first_line;
        works[count++].first_row = row_count;
        row_count += chunk->row_count;
      }
      if (count == works.size() || (!chunk && (count > 0 || !open_next()))) return std::span(works).first(count);
    }
  }

  void make_room(Batch& batch) const {
    const auto count_if_read = [&](u32 column) { return column == kNone ? 0 : batch.row_count; };
    batch.features.resize(batch.row_count * schema.features.size());
    batch.labels.resize(count_if_read(open->label));
    batch.weights.resize(count_if_read(open->weight));
    batch.init_scores.resize(count_if_read(open->init_score));
    batch.groups.resize(count_if_read(open->group));
    batch.kept.resize(batch.row_count * open->kept.size());
  }

  void read_features(const Work& work, Batch& batch) {
    const std::size_t width = schema.features.size();
    const std::span out = std::span(batch.features).subspan(work.first_row * width, work.block.row_count() * width);
    if (open->file.is_libsvm()) std::ranges::fill(out, 0);
    reader.read(work.block, open->features, [&](const FeatureValues& read) {
      const bool categorical = schema.features[read.feature].categorical();
      std::size_t missing = 0;
      for (std::size_t i = 0; i < read.values.size(); ++i) {
        const double value = out[(read.sparse ? read.rows[i] : i) * width + read.feature] = read.values[i];
        missing += (categorical ? value == 0 : std::isnan(value)) ? 1 : 0;
      }
      tally.add(read.feature, {missing - read.unseen, read.unseen});
    });
  }

  void read_roles(Work& work, Batch& batch) const {
    const Block& block = work.block;
    const auto part = [&](std::vector<double>& all) {
      return std::span(all).subspan(work.first_row, block.row_count());
    };
    const auto read_numbers = [&](u32 column, Role role, std::vector<double>& all) {
      if (column != kNone) read_role(block, column, role, CellType::kNumber, part(all));
    };
    read_numbers(open->weight, Role::kWeight, batch.weights);
    read_numbers(open->init_score, Role::kInitScore, batch.init_scores);
    if (open->group != kNone) work.groups = read_groups(block, open->group);
    if (open->label == kNone) return;
    if (schema.classes.empty()) {
      read_numbers(open->label, Role::kLabel, batch.labels);
    } else {
      classes.read(block, open->label, part(batch.labels));
    }
    for (std::size_t row = 0; row < block.row_count() && !request.drop_unlabelled; ++row) {
      const bool counts = batch.weights.empty() || batch.weights[work.first_row + row] > 0;
      if (counts && std::isnan(batch.labels[work.first_row + row])) {
        fail_missing(block.place(row), open->file.column_name(open->label), Role::kLabel);
      }
    }
  }

  void read_kept(const Work& work, Batch& batch) const {
    const std::size_t width = open->kept.size();
    for (std::size_t place = 0; place < width; ++place) {
      const auto out = [&](std::size_t row) -> std::string& {
        return batch.kept[(work.first_row + row) * width + place];
      };
      const ColumnCells cells = work.block.column(open->kept[place]);
      for (std::size_t row = 0; cells.sparse && row < work.block.row_count(); ++row) out(row).assign(1, '0');
      for (std::size_t i = 0; i < cells.count; ++i) out(cells.row(i)) = decode_cell(work.block, cells.row(i), cells[i]);
    }
  }

  void number_groups(const Work& work, Batch& batch) {
    const std::vector<u32> numbers = groups.add(work.groups.values);
    std::ranges::transform(work.groups.codes, &batch.groups[work.first_row], [&](u32 code) { return numbers[code]; });
  }

  const Schema& schema;
  BatchRequest request;
  std::vector<std::string> paths;
  std::size_t opened_count = 0;
  std::optional<OpenFile> open;
  FeatureReader reader;
  ClassFinder classes;
  Dictionary groups;
  FeatureTally tally;
  std::vector<Work> works;
};

BatchReader::BatchReader(const Schema& schema, const BatchRequest& request)
    : state_(std::make_unique<State>(schema, request)) {}

BatchReader::~BatchReader() = default;

bool BatchReader::next(Batch& batch) {
  State& state = *state_;
  batch.row_count = 0;
  const std::span<Work> works = state.take_text(batch.row_count);
  state.make_room(batch);
  parallel_in_order(works.size(), [&](std::size_t i) {
    works[i].block.split(state.open->file, works[i].first_line);
    state.read_roles(works[i], batch);
    state.read_features(works[i], batch);
    state.read_kept(works[i], batch);
  });
  if (!batch.groups.empty()) {
    for (const Work& work : works) state.number_groups(work, batch);
  }
  if (state.request.drop_unlabelled && !batch.labels.empty()) {
    for (auto* values : {&batch.features, &batch.weights, &batch.init_scores}) keep_labelled(*values, batch.labels);
    keep_labelled(batch.groups, batch.labels);
    keep_labelled(batch.kept, batch.labels);
    batch.row_count -= std::erase_if(batch.labels, [](double label) { return std::isnan(label); });
  }
  return !works.empty();
}

const std::vector<FeatureCounts>& BatchReader::counts() const { return state_->tally.counts; }

}  // namespace trainer
