// Named parts of a binary record, each written only when it is used. A reader refuses a name that it does not know,
// so a file never loses a part in silence.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/base/bytes.h"

namespace trainer {

class SectionWriter {
 public:
  // Where the section's bytes go.
  ByteWriter& add(const std::string& name) { return sections_[name]; }
  // A count, and then each name and its bytes, in the order of the names.
  void write(ByteWriter& writer) const;

 private:
  std::map<std::string, ByteWriter> sections_;
};

// By name, what reads each section that may occur. They are called in the order of the names.
using SectionReaders = std::map<std::string, std::function<void(ByteReader&)>>;

// Each reader must use up its section.
void read_sections(ByteReader& reader, const SectionReaders& readers);

}  // namespace trainer
