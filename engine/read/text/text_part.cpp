#include "engine/read/text/text_part.h"

#include <optional>
#include <utility>

#include "engine/columns/limits.h"

namespace trainer {
namespace {

constexpr std::size_t kStoreMemoryBytes = std::size_t{32} << 20;
constexpr std::size_t kCopyBytes = std::size_t{1} << 20;
// Well under the usual limit of 1,024 descriptors; later parts are copied instead.
constexpr std::size_t kOpenFiles = 256;
// How far a pipe is read ahead.
constexpr std::size_t kLookaheadBytes = std::size_t{32} << 20;

class TextPart : public TablePart {
 public:
  TextPart(const Dialect& dialect, Input input, std::function<Input()> reopen, const ReadOptions& options,
           Reading reading, std::shared_ptr<TextStore> store)
      : TablePart(dialect, options.missing),
        dialect_(dialect),
        input_(std::move(input)),
        reopen_(std::move(reopen)),
        store_(std::move(store)),
        reading_(reading),
        splits_(reading != Reading::kOnce && input_.plain_file && store_->take_descriptor()) {
    constexpr std::size_t kUsualExpansion = 4;
    text_bytes_ = input_.stored_bytes * (input_.plain_file ? 1 : kUsualExpansion);
    if (splits_) stored_ = StoredText{input_.plain_file, 0, {}, input_.stored_bytes};
    if (splits_ || reading == Reading::kByTeam) close_input();
  }

  [[nodiscard]] std::unique_ptr<ColumnBatch> make_batch() const override {
    return std::make_unique<TextBatch>(*this, dialect_);
  }

  [[nodiscard]] SizeEstimate estimate_size() const override {
    constexpr std::size_t kLibsvmEntryBytes = 8;
    return {text_bytes_ / dialect_.row_bytes,
            dialect_.indexed ? dialect_.row_bytes / kLibsvmEntryBytes : dialect_.columns.size()};
  }

  void keep_legend() override {
    dialect_.data_offset = dialect_.legend_offset;
    dialect_.first_line = dialect_.legend_line;
  }
  void keep_empty_rows() override { dialect_.syntax.keeps_empty_rows = dialect_.syntax.width > 1; }

  void look_ahead(const std::function<bool(const ColumnBatch&)>& visit) override {
    if (reading_ != Reading::kOnce) return visit_rows(*stored().stream(), visit);
    if (reopen_) return visit_rows(*reopen_().text, visit);
    std::string_view ahead = input_.text->peek(kLookaheadBytes);
    if (ahead.size() >= kLookaheadBytes) ahead = ahead.substr(0, ahead.find_last_of("\r\n") + 1);
    const StoredText copy{nullptr, 0, std::string(ahead), ahead.size()};
    visit_rows(*copy.stream(), visit);
  }

  bool allow_waiting(bool allowed) override { return input_.text && input_.text->allow_waiting(allowed); }

  std::size_t take_next(ColumnBatch& batch, std::size_t most_rows) override {
    if (!chunks_) chunks_.emplace(*input_.text, dialect_);
    auto& text = static_cast<TextBatch&>(batch);
    while (const auto chunk = chunks_->next(text.text(), most_rows)) {
      text.set_first_line(chunk->first_line);
      note_count_ += chunk->note_count;
      if (chunk->row_count > 0) return chunk->row_count;
    }
    if (!input_.text->is_paused()) log_notes(dialect_, std::exchange(note_count_, 0));
    return 0;
  }

  [[nodiscard]] std::size_t stored_bytes() const override { return input_.stored_bytes; }
  [[nodiscard]] bool splits() const override { return splits_; }

  std::vector<Chunk> find_chunks(std::size_t first_byte, std::size_t end_byte) override {
    return guess_chunks(stored(), dialect_, first_byte, end_byte);
  }
  std::vector<Chunk> join_chunks(std::vector<Chunk> found) override {
    return trainer::join_chunks(stored(), dialect_, found);
  }

  void read(const Chunk& chunk, std::span<const u32> wanted, u32 first_row, ColumnBatch& batch) const override {
    auto& text = static_cast<TextBatch&>(batch);
    stored().read(chunk.begin, text.text().reset(chunk.end - chunk.begin));
    text.set_first_line(chunk.first_line);
    text.split(wanted, first_row);
  }

 private:
  void close_input() const {
    input_.text.reset();
    input_.plain_file.reset();
  }

  // A member of a team copies a part only when it needs it.
  const StoredText& stored() const {
    const std::lock_guard lock(mutex_);
    if (stored_) return *stored_;
    stored_ = input_.text ? store_->copy(*input_.text) : store_->copy(*reopen_().text);
    close_input();
    return *stored_;
  }

  void visit_rows(ByteStream& text, const std::function<bool(const ColumnBatch&)>& visit) const {
    ChunkStream chunks(text, dialect_);
    TextBatch batch(*this, dialect_);
    while (const auto chunk = chunks.next(batch.text(), kMaxRows)) {
      batch.set_first_line(chunk->first_line);
      batch.unpack();
      if (!visit(batch)) return;
    }
  }

  Dialect dialect_;
  mutable Input input_;
  std::function<Input()> reopen_;
  std::shared_ptr<TextStore> store_;
  Reading reading_;
  bool splits_;                 // it can be read at any offset without a copy
  std::size_t text_bytes_ = 0;  // roughly
  std::optional<ChunkStream> chunks_;
  u64 note_count_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<StoredText> stored_;
};

}  // namespace

bool TextStore::take_descriptor() { return ++open_count_ <= kOpenFiles; }

StoredText TextStore::copy(ByteStream& text) {
  const std::lock_guard lock(mutex_);
  const std::size_t room = kStoreMemoryBytes - memory_bytes_;
  if (const std::string_view whole = text.peek(room); whole.size() < room) {
    memory_bytes_ += whole.size();
    return {nullptr, 0, std::string(whole), whole.size()};
  }
  if (!spool_) spool_ = File::temporary(temporary_folder());
  const std::size_t offset = spool_->size_bytes();
  for (std::string_view some; !(some = text.peek(kCopyBytes)).empty(); text.skip(some.size())) spool_->append(some);
  return {spool_, offset, {}, spool_->size_bytes() - offset};
}

std::unique_ptr<TablePart> open_text(Input input, std::function<Input()> reopen, const ReadOptions& options,
                                     const std::vector<std::string>& expected, Reading reading,
                                     std::shared_ptr<TextStore> store) {
  const Dialect dialect = detect_dialect(input, options, expected);
  return std::make_unique<TextPart>(dialect, std::move(input), std::move(reopen), options, reading, std::move(store));
}

}  // namespace trainer
