#include "engine/columns/outcomes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/elementary.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/words.h"

namespace trainer {
namespace {

std::string quoted_column(const ColumnBatch& batch, u32 column) { return in_quotes(batch.part().column_name(column)); }

}  // namespace

void read_offsets(const ColumnBatch& batch, u32 column, Role role, std::span<const double> weights,
                  std::span<double> offsets) {
  read_role(batch, column, role, CellType::kNumber, offsets);
  if (role != Role::kExposure) return;
  for (std::size_t row = 0; row < offsets.size(); ++row) {
    if (offsets[row] <= 0 && (weights.empty() || weights[row] > 0)) {
      fail(Fault::kData, "{}: the exposure {} is {}, but must be above 0; remove the row, or give it a weight of 0",
           batch.place(row), quoted_column(batch, column), offsets[row]);
    }
    offsets[row] = offsets[row] > 0 ? portable_log(offsets[row]) : 0;
  }
}

void read_answers(const ColumnBatch& batch, u32 column, std::span<double> answers) {
  const CodedTexts texts = read_texts(batch, column);
  std::vector<double> meanings;
  for (const std::string& text : texts.values) {
    const std::string word = folded_name(text);
    double meaning = text.empty() ? std::numeric_limits<double>::quiet_NaN() : -1;
    if (!text.empty() && has_word("1 true t yes y", word)) meaning = 1;
    if (!text.empty() && has_word("0 false f no n", word)) meaning = 0;
    meanings.push_back(meaning);
  }
  for (std::size_t row = 0; row < answers.size(); ++row) {
    answers[row] = meanings[texts.codes[row]];
    if (answers[row] == -1) {
      fail(Fault::kData, "{}: {} is {}; use 1 and 0, true and false, or yes and no", batch.place(row),
           quoted_column(batch, column), in_quotes(texts.values[texts.codes[row]]));
    }
  }
}

void read_labels(const ColumnBatch& batch, std::span<const u32> columns, const Schema& schema,
                 std::span<const double> weights, bool drops, std::span<double> first, std::span<double> more) {
  std::vector<double> values(first.size());
  for (std::size_t label = 0; label < columns.size(); ++label) {
    schema.labels_are_answers ? read_answers(batch, columns[label], values)
                              : read_role(batch, columns[label], Role::kLabel, CellType::kNumber, values);
    for (std::size_t row = 0; row < values.size(); ++row) {
      (label == 0 ? first[row] : more[row * (columns.size() - 1) + label - 1]) = values[row];
      if (!std::isnan(values[row])) continue;
      if (!drops && (weights.empty() || weights[row] > 0))
        fail_missing(batch.place(row), batch.part().column_name(columns[label]), Role::kLabel);
      first[row] = values[row];
    }
  }
}

void censor_times(const ColumnBatch& batch, u32 label_column, u32 event_column, std::span<double> times) {
  std::vector<double> events(times.size());
  read_answers(batch, event_column, events);
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (std::isnan(times[row])) continue;
    if (times[row] < 0) {
      fail(Fault::kData, "{}: the time {} is {}, but cannot be negative; data.event says which rows are censored",
           batch.place(row), quoted_column(batch, label_column), times[row]);
    }
    if (std::isnan(events[row])) fail_missing(batch.place(row), batch.part().column_name(event_column), Role::kEvent);
    times[row] = std::copysign(times[row], events[row] == 0 ? -1 : 1);
  }
}

}  // namespace trainer
