// Whole columns, put together from what threads and the members of a team have each read.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/bytes.h"
#include "engine/base/large_array.h"
#include "engine/base/parallel.h"
#include "engine/columns/cells.h"
#include "engine/columns/dictionary.h"
#include "engine/columns/source.h"

namespace trainer {

// Each member's bytes on the leader, less its own; nothing on the others.
inline std::vector<std::string_view> send_to_leader(Team& team, std::string_view bytes) {
  std::vector<std::string_view> parts(team.size());
  if (!team.leads()) parts.front() = bytes;
  return team.exchange(parts);
}

// Gives the leader the values of every member's own rows.
template <typename T>
void collect_rows(const ColumnSource& source, std::span<T> values, std::size_t width = 1) {
  const auto [first_row, end_row] = source.own_rows();
  const std::size_t first = first_row * width;
  const std::size_t end = end_row * width;
  std::span<std::byte> rest = std::as_writable_bytes(values.subspan(end));
  for (const std::string_view bytes :
       send_to_leader(source.team(), Team::bytes_of<T>(values.subspan(first, end - first)))) {
    if (!bytes.empty()) std::memcpy(rest.data(), bytes.data(), bytes.size());
    rest = rest.subspan(bytes.size());
  }
}

// The texts of one column, given a piece at a time from several threads.
template <typename Code>
class TextColumn {
 public:
  TextColumn(const ColumnSource& source, LargeArray<Code> storage)
      : codes(std::move(storage)), parts_(source.piece_count()) {}

  void put(const Piece& piece, CodedTexts texts);
  // Gives the leader what every member has put.
  void collect(const ColumnSource& source);
  // Returns the distinct texts, after which `codes` holds places among them, or `missing`.
  std::vector<std::string> merge(Code missing);

  LargeArray<Code> codes;  // [row]

 private:
  struct Part {
    std::span<Code> codes;
    std::vector<std::string> texts;
  };
  std::vector<Part> parts_;
};

template <typename Code>
void TextColumn<Code>::put(const Piece& piece, CodedTexts texts) {
  parts_[piece.number] = {codes.subspan(piece.first, texts.codes.size()), std::move(texts.values)};
  std::ranges::copy(texts.codes, parts_[piece.number].codes.begin());
}

template <typename Code>
void TextColumn<Code>::collect(const ColumnSource& source) {
  collect_rows<Code>(source, codes);
  ByteWriter writer;
  for (std::size_t piece = 0; piece < parts_.size(); ++piece) {
    const Part& part = parts_[piece];
    if (part.codes.empty()) continue;
    writer.put(std::array<std::size_t, 3>{piece, static_cast<std::size_t>(part.codes.data() - codes.data()),
                                          part.codes.size()});
    writer.put_texts(part.texts);
  }
  for (const std::string_view bytes : send_to_leader(source.team(), writer.bytes())) {
    for (ByteReader reader(bytes, "a rank's texts"); reader.bytes_left() > 0;) {
      const auto [piece, first, count] = reader.get<std::array<std::size_t, 3>>();
      parts_[piece] = {codes.subspan(first, count), reader.get_texts()};
    }
  }
}

template <typename Code>
std::vector<std::string> TextColumn<Code>::merge(Code missing) {
  Dictionary dictionary;
  std::vector<std::vector<u32>> numbers;
  for (Part& part : parts_) numbers.push_back(dictionary.add(std::exchange(part.texts, {})));
  parallel_for(parts_.size(), [&](std::size_t i) {
    for (Code& code : parts_[i].codes) {
      const u32 number = numbers[i][static_cast<u32>(code)];
      code = number == kNone ? missing : number;
    }
  });
  return dictionary.texts();
}

}  // namespace trainer
