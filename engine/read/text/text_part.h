// A delimited or LibSVM file as a part of a table.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/read/text/chunks.h"

namespace trainer {

// Keeps the text of a table's files for reading again: in the file itself where that can be done, else in memory if it
// is small, else in a temporary file.
class TextStore {
 public:
  // Whether one more file may stay open.
  bool take_descriptor();
  StoredText copy(ByteStream& text);

 private:
  std::mutex mutex_;
  std::size_t open_count_ = 0;
  std::size_t memory_bytes_ = 0;
  std::shared_ptr<File> spool_;
};

// `reopen` gives the input afresh; it is empty where that cannot be done.
std::unique_ptr<TablePart> open_text(Input input, std::function<Input()> reopen, const ReadOptions& options,
                                     const std::vector<std::string>& expected, Reading reading,
                                     std::shared_ptr<TextStore> store);

}  // namespace trainer
