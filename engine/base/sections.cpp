#include "engine/base/sections.h"

namespace trainer {

void SectionWriter::write(ByteWriter& writer) const {
  writer.put_count(sections_.size());
  for (const auto& [name, section] : sections_) {
    writer.put_text(name);
    writer.put_text(section.bytes());
  }
}

void read_sections(ByteReader& reader, const SectionReaders& readers) {
  std::string last;
  for (std::size_t left = reader.get_count(2 * sizeof(std::uint64_t)); left > 0; --left) {
    const std::string name = reader.get_text();
    const auto known = readers.find(name);
    if (known == readers.end()) {
      fail(Fault::kData, "{} holds a part that this program does not know; it needs a newer trainer", reader.source());
    }
    reader.require(name > last, "the order of its sections");
    ByteReader section(reader.get_raw(reader.get_count(1)), reader.source());
    known->second(section);
    section.require(section.bytes_left() == 0, "bytes follow the section " + name);
    last = name;
  }
}

}  // namespace trainer
