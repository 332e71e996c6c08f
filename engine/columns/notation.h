// How the cells of a column are written. A model keeps this, to settle what a later file leaves open.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "shaders/common/portable.h"

namespace trainer {

class ByteReader;
class ByteWriter;

// The decimal mark; the other mark may then separate thousands. Under kUnknown each cell must speak for itself.
enum class Decimal : u8 { kPoint, kComma, kUnknown };

// How to read 01/02/2024. Under kUnknown each cell must speak for itself.
enum class DateOrder : u8 { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

// 2024-03-05; 2024-03-05 14:07; 2024-03-05 14:07+01:00; 14:07.
enum class TimeForm : u8 { kDay, kLocal, kZoned, kClock };

// The defaults are those of a plain column, which has no entry in a model.
struct Notation {
  Decimal decimal = Decimal::kUnknown;
  char delimiter = 0;                           // of the file that had that mark, if it was delimited
  std::string unit = {};                        // "%" or a currency
  std::vector<std::string> missing_words = {};  // folded
  DateOrder date_order = DateOrder::kUnknown;
  TimeForm time_form = TimeForm::kDay;  // another only if every cell had it
  std::string date_pattern = {};
  std::string time_zone = {};

  bool operator==(const Notation&) const = default;
};

// By column.
using Notations = std::map<std::string, Notation, std::less<>>;

void write_notations(ByteWriter& writer, const Notations& notations);
Notations read_notations(ByteReader& reader);

}  // namespace trainer
