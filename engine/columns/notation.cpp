#include "engine/columns/notation.h"

#include "engine/base/bytes.h"

namespace trainer {

void write_notations(ByteWriter& writer, const Notations& notations) {
  writer.put_count(notations.size());
  for (const auto& [column, notation] : notations) {
    writer.put_text(column);
    writer.put(notation.decimal);
    writer.put(notation.delimiter);
    writer.put_text(notation.unit);
    writer.put_texts(notation.missing_words);
    writer.put(notation.date_order);
    writer.put(notation.time_form);
    writer.put_text(notation.date_pattern);
    writer.put_text(notation.time_zone);
  }
}

Notations read_notations(ByteReader& reader) {
  Notations notations;
  for (std::size_t left = reader.get_count(1); left > 0; --left) {
    Notation& notation = notations[reader.get_text()];
    notation.decimal = reader.get<Decimal>();
    notation.delimiter = reader.get<char>();
    notation.unit = reader.get_text();
    notation.missing_words = reader.get_texts();
    notation.date_order = reader.get<DateOrder>();
    notation.time_form = reader.get<TimeForm>();
    notation.date_pattern = reader.get_text();
    notation.time_zone = reader.get_text();
    reader.require(notation.decimal <= Decimal::kUnknown && notation.date_order <= DateOrder::kYearFirst &&
                       notation.time_form <= TimeForm::kClock,
                   "the notation of a column");
  }
  return notations;
}

}  // namespace trainer
