#include "engine/dataset/ingest/sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>

#include "engine/base/bytes.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/cells.h"
#include "engine/dataset/bins/edges.h"
#include "engine/dataset/ingest/text_verdict.h"
#include "shaders/common/random.h"

namespace trainer {
namespace {

constexpr std::size_t kLeastBudgetBytes = std::size_t{512} << 20;
// Fewer filled cells than this say too little about whether values repeat.
constexpr std::size_t kLeastIdentifiers = 20;
// A team shares its tallies some columns at a time, so that the messages stay small.
constexpr std::size_t kMostExchanges = 64;

struct Tally {
  std::size_t column = 0;
  bool settled = false;  // its type is final
  bool absent_is_missing = false;
  ColumnSample sample;
  std::mutex mutex;
};

void add_texts(const ColumnBatch& batch, u32 column, Tally& tally) {
  const CodedTexts texts = read_texts(batch, column);
  std::vector<std::size_t> counts(texts.values.size());
  for (const u32 code : texts.codes) ++counts[code];
  const std::lock_guard lock(tally.mutex);
  for (std::size_t code = 0; code < counts.size(); ++code) {
    if (counts[code] == 0) continue;
    (texts.values[code].empty() ? tally.sample.missing : tally.sample.texts[texts.values[code]]) += counts[code];
  }
}

void add_numbers(const ColumnBatch& batch, u32 column, std::vector<double>& values, Tally& tally) {
  CellForms forms;
  const std::size_t failed = try_cells(batch, column, tally.sample.type, values, &forms);
  std::size_t not_numbers =
      tally.absent_is_missing || batch.part().zero_is_missing() ? batch.row_count() - values.size() : 0;
  if (values.empty() && not_numbers == 0) return;
  std::size_t kept = 0;
  for (const double value : values) {
    values[kept] = value;
    kept += std::islessgreater(value, 0.0) ? 1 : 0;
    not_numbers += std::isnan(value) ? 1 : 0;
  }
  const std::lock_guard lock(tally.mutex);
  tally.sample.forms.add(forms);
  tally.sample.failed += failed;
  tally.sample.missing += not_numbers - failed;
  tally.sample.values.insert(tally.sample.values.end(), values.data(), values.data() + kept);
}

void add_other_members(Team& team, std::span<Tally* const> tallies) {
  ByteWriter writer;
  for (const Tally* tally : tallies) {
    writer.put(tally->sample.missing);
    writer.put(tally->sample.failed);
    writer.put(tally->sample.forms);
    writer.put_array(tally->sample.values);
    writer.put_count(tally->sample.texts.size());
    for (const auto& [text, count] : tally->sample.texts) {
      writer.put_text(text);
      writer.put(count);
    }
  }
  std::vector<std::string_view> others = team.gather(writer.bytes());
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(team.rank()));
  for (const std::string_view bytes : others) {
    ByteReader reader(bytes, "a rank's sample");
    for (Tally* tally : tallies) {
      ColumnSample& sample = tally->sample;
      sample.missing += reader.get<std::size_t>();
      sample.failed += reader.get<std::size_t>();
      sample.forms.add(reader.get<CellForms>());
      Team::append_values(reader.get_raw(reader.get_count(sizeof(double)) * sizeof(double)), sample.values);
      for (std::size_t left = reader.get_count(1); left > 0; --left) {
        std::size_t& count = sample.texts[reader.get_text()];
        count += reader.get<std::size_t>();
      }
    }
  }
}

// Of sorted numbers or dates: whether their texts must be looked at.
bool may_be_text(const ColumnSample& sample, const ColumnStyle& style) {
  if (sample.failed > 0 && !nearly_all(sample.filled() - sample.failed, sample.filled())) return true;
  const auto is_long_whole = [](double value) { return std::abs(value) >= 0x1p53 && std::abs(value) < 1e40; };
  return sample.type == CellType::kNumber && style.storage != Storage::kNumber && !sample.values.empty() &&
         (is_long_whole(sample.values.front()) || is_long_whole(sample.values.back()));
}

void note_times(const DateStyle& style, ColumnSample& sample) {
  const CellForms& forms = sample.forms;
  Notation& notation = sample.notation;
  if (forms.by_order > 0) notation.date_order = style.order;
  if (forms.by_pattern > 0) notation.date_pattern = style.pattern;
  if (forms.count(TimeForm::kZoned) > 0) notation.time_zone = style.zone;
  const auto is_midnight = [](double instant) {
    return std::floor(instant / kSecondsPerDay) * kSecondsPerDay == instant;
  };
  if (std::ranges::all_of(sample.values, is_midnight)) return;
  for (const TimeForm form : {TimeForm::kLocal, TimeForm::kZoned, TimeForm::kClock}) {
    if (forms.count(form) == sample.filled() - sample.failed) notation.time_form = form;
  }
}

class Sampler {
 public:
  Sampler(ColumnSource& source, const RowList& rows, const std::vector<SampledColumn>& columns)
      : source_(source), rows_(rows), columns_(columns) {}

  // A column is tallied again if the first rows gave the wrong idea of its type.
  void run(std::size_t first, std::size_t end, const std::function<void(std::size_t, const ColumnSample&)>& visit) {
    std::vector<Tally> tallies(end - first);
    std::vector<Tally*> open;
    for (Tally& tally : tallies) {
      tally.column = first + open.size();
      const SampledColumn& column = columns_[tally.column];
      tally.absent_is_missing = column.absent_is_missing;
      restart(tally, column.declared.value_or(source_.style(column.column).likely_type), column.declared.has_value());
      open.push_back(&tally);
    }
    while (!open.empty()) {
      fill(open);
      parallel_for(open.size(), [&](std::size_t i) {
        ColumnSample& sample = open[i]->sample;
        sort_values(sample.values);
        if (!open[i]->settled && changes_type(*open[i])) return;
        note_notation(columns_[open[i]->column].column, sample);
        visit(open[i]->column, sample);
        sample = {};
        open[i] = nullptr;
      });
      std::erase(open, nullptr);
    }
  }

 private:
  // If so, the tally starts afresh. Text that proves to be numbers or dates is final.
  bool changes_type(Tally& tally) const {
    const SourceColumn& column = columns_[tally.column].column;
    const ColumnStyle& style = source_.style(column);
    if (tally.sample.type != CellType::kText) {
      if (!may_be_text(tally.sample, style)) return false;
      restart(tally, CellType::kText, false);
      return true;
    }
    TextVerdict verdict =
        judge_texts(tally.sample, style.typed && style.likely_type == CellType::kText, source_.date_style(column));
    tally.sample.doubt = std::move(verdict.doubt);
    if (verdict.type == CellType::kText) return false;
    restart(tally, verdict.type, true);
    tally.sample.notation.missing_words = std::move(verdict.missing_words);
    tally.sample.notation.unit = std::move(verdict.unit);
    source_.set_prior(column, {.notation = tally.sample.notation});
    return true;
  }

  // The rows outside the sample are then held to its unit.
  void note_notation(const SourceColumn& column, ColumnSample& sample) const {
    if (sample.type == CellType::kDate) note_times(source_.date_style(column), sample);
    if (sample.type != CellType::kNumber || source_.heading().indexed) return;
    source_.note_decimal(column, sample.notation);
    if (!sample.notation.unit.empty()) return;
    sample.notation.unit = sample.forms.percents * 2 > sample.values.size() ? "%" : sample.forms.currency.data();
    if (sample.notation.unit.empty() && sample.forms.percents == 0) return;
    ColumnPrior prior{.notation = sample.notation, .takes_percents = false};
    if (sample.notation.unit == "%") prior.plain_limit = 1;
    source_.set_prior(column, prior);
  }

  void restart(Tally& tally, CellType type, bool settled) const {
    tally.settled = settled;
    tally.sample = {};
    tally.sample.type = type;
    tally.sample.row_count = rows_.count;
    if (type != CellType::kText && !source_.heading().is_sparse()) tally.sample.values.reserve(rows_.count);
  }

  void fill(const std::vector<Tally*>& tallies) {
    std::vector<SourceColumn> dates;
    for (const Tally* tally : tallies) {
      if (tally->sample.type == CellType::kDate) dates.push_back(columns_[tally->column].column);
    }
    source_.settle_dates(dates);
    source_.scan_own(rows_, [&](const Piece& piece) {
      std::vector<double> values;
      // Each piece starts at another column, so that threads seldom want the same lock.
      const std::size_t start = mix64(piece.number) % tallies.size();
      for (std::size_t i = 0; i < tallies.size(); ++i) {
        Tally& tally = *tallies[(start + i) % tallies.size()];
        const u32 column = piece.column(columns_[tally.column].column);
        if (tally.sample.type == CellType::kText) {
          add_texts(piece.batch, column, tally);
        } else {
          add_numbers(piece.batch, column, values, tally);
        }
      }
    });
    if (source_.team().size() == 1) return;
    const std::size_t step = (tallies.size() + kMostExchanges - 1) / kMostExchanges;
    for (std::size_t first = 0; first < tallies.size(); first += step) {
      add_other_members(source_.team(), std::span(tallies).subspan(first, min(step, tallies.size() - first)));
    }
  }

  ColumnSource& source_;
  const RowList& rows_;
  const std::vector<SampledColumn>& columns_;
};

// "id", "user_id", "index" and the like.
bool is_identifier_name(const std::string& name) {
  static constexpr std::array<std::string_view, 7> kNames = {"id",        "index",      "idx", "rowid",
                                                             "rownumber", "row_number", "key"};
  const std::string folded = folded_name(name);
  if (std::ranges::find(kNames, folded) != kNames.end()) return true;
  // An earlier row index, which pandas names so when it reads a file back.
  return name.starts_with("Unnamed: 0") || ends_with_id(name);
}

}  // namespace

bool ends_with_id(const std::string& name) {
  if (name.size() < 3 || !equals_ignoring_case(name.substr(name.size() - 2), "id")) return false;
  const char before = name[name.size() - 3];
  return std::string_view("_ .-").find(before) != std::string_view::npos ||
         (name[name.size() - 2] == 'I' && before >= 'a' && before <= 'z');
}

RowList choose_sample(const RowList& rows, std::size_t count, i64 seed) {
  if (rows.count <= count) return rows;
  constexpr std::size_t kGrain = std::size_t{1} << 18;
  const u64 key = draw_key(static_cast<u64>(seed), kDrawBinSample, 0);
  std::vector<u32> places;
  for (u64 bound = (u64{count} << 32) / rows.count + 1; places.size() < count;) {
    bound += bound / 16 + 1;
    std::vector<std::vector<u32>> below((rows.count + kGrain - 1) / kGrain);
    parallel_ranges(rows.count, kGrain, [&](std::size_t begin, std::size_t end) {
      for (auto place = static_cast<u32>(begin); place < end; ++place) {
        if (draw(key, place) < bound) below[begin / kGrain].push_back(place);
      }
    });
    places.clear();
    for (const std::vector<u32>& some : below) places.insert(places.end(), some.begin(), some.end());
  }
  std::vector<u32> hashes(places.size());
  std::ranges::transform(places, hashes.begin(), [key](u32 place) { return draw(key, place); });
  std::ranges::nth_element(hashes, hashes.begin() + static_cast<std::ptrdiff_t>(count) - 1);
  std::erase_if(places, [&](u32 place) { return draw(key, place) > hashes[count - 1]; });
  for (u32& place : places) place = rows[place];
  return RowList(std::move(places));
}

void sample_columns(ColumnSource& source, const RowList& sample, const std::vector<SampledColumn>& columns,
                    const std::function<void(std::size_t, const ColumnSample&)>& visit) {
  const std::size_t budget = std::clamp(source.row_count() * columns.size(), kLeastBudgetBytes, 2 * kLeastBudgetBytes);
  const std::size_t step =
      source.heading().is_sparse() ? columns.size() : max<std::size_t>(1, budget / (sample.count * sizeof(double)));
  Sampler sampler(source, sample, columns);
  for (std::size_t first = 0; first < columns.size(); first += step) {
    sampler.run(first, min(columns.size(), first + step), visit);
  }
}

ColumnType classify(const std::string& name, const ColumnSample& sample) {
  if (sample.filled() == 0) return ColumnType::kEmpty;
  if (sample.type == CellType::kDate) return ColumnType::kDate;
  const bool enough = sample.filled() >= kLeastIdentifiers;
  if (sample.type == CellType::kText) {
    return enough && sample.texts.size() * 2 > sample.filled() ? ColumnType::kIdentifier : ColumnType::kCategorical;
  }
  if (sample.failed > 0) return ColumnType::kMixed;
  const bool numbers_rows = enough && sample.zeros() <= 1 && is_identifier_name(name) &&
                            std::ranges::adjacent_find(sample.values) == sample.values.end() &&
                            std::ranges::all_of(sample.values, [](double value) { return value == std::floor(value); });
  return numbers_rows ? ColumnType::kIdentifier : ColumnType::kNumeric;
}

bool holds_sentences(const ColumnSample& sample) {
  constexpr std::size_t kWideBytesPerWord = 12;
  std::size_t breaks = 0;
  for (const auto& [text, count] : sample.texts) {
    const auto wide_bytes = std::ranges::count_if(text, [](char byte) { return static_cast<u8>(byte) > 127; });
    breaks += count * max<std::size_t>(std::ranges::count(text, ' '), wide_bytes / kWideBytesPerWord);
  }
  return !sample.texts.empty() && breaks >= 2 * sample.filled();
}

}  // namespace trainer
