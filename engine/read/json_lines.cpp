#include "engine/read/json_lines.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "engine/base/in_order.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"
#include "engine/columns/memory_part.h"
#include "engine/read/json_row.h"

namespace trainer {
namespace {

constexpr std::size_t kJsonChunkBytes = std::size_t{256} << 10;
constexpr std::string_view kJsonBlanks = " \t\r\n";

// Visits the lines that are not blank, with their numbers from 0, while `visit` returns true.
template <typename Visit>
void for_each_json_line(std::string_view text, const Visit& visit) {
  for (u32 number = 0; !text.empty(); ++number) {
    std::string_view line = text.substr(0, min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    // Each of several joined files may have a mark.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.find_first_not_of(kJsonBlanks) != line.npos && !visit(number, line)) return;
  }
}

void parse_line(std::string_view line, const std::string& file, u64 number, JsonRow& row) {
  if (row.parse(line)) return;
  require_utf8(line, file, number);
  fail(Fault::kData, "{}: line {} is not one JSON object ({}){}", file, number, row.problem,
       line.ends_with('\n') ? "" : "; the file may be cut short");
}

// Cuts a stream into chunks of whole lines.
class LineChunks {
 public:
  LineChunks(ByteStream& text, const std::string& file) : text_(text), file_(file) {}

  // No rows at the end.
  Chunk next(std::string& out, std::size_t most_rows) {
    for (;;) {
      const std::string_view text = whole_lines();
      Chunk chunk{.begin = offset_, .first_line = line_};
      std::size_t size = text.size();
      for_each_json_line(text, [&](u32 /*number*/, std::string_view line) {
        if (++chunk.row_count == most_rows) size = static_cast<std::size_t>(line.end() - text.begin());
        return chunk.row_count < most_rows;
      });
      out.assign(text.substr(0, size));
      text_.skip(size);
      chunk.end = offset_ += size;
      line_ += static_cast<u64>(std::ranges::count(out, '\n'));
      if (chunk.row_count > 0 || size == 0) return chunk;
    }
  }

 private:
  std::string_view whole_lines() {
    for (std::size_t wanted = kJsonChunkBytes; wanted <= kMaxRowBytes; wanted *= 4) {
      const std::string_view text = text_.peek(wanted).substr(0, wanted);
      if (text.size() < wanted) return text;
      if (const std::size_t last = text.rfind('\n'); last != text.npos) return text.substr(0, last + 1);
    }
    fail(Fault::kData, "{}: line {} is longer than the limit of {} MiB", file_, line_, kMaxRowBytes >> 20);
  }

  ByteStream& text_;
  const std::string& file_;
  std::size_t offset_ = 0;
  u64 line_ = 1;
};

// Keys in order of first appearance, with the kinds of their values.
struct JsonKeys {
  std::vector<std::pair<std::string, u8>> keys;
  std::unordered_map<std::string, u32> places;

  // Rows mostly repeat the order of their keys, so `guess` saves the search.
  [[nodiscard]] u32 find(const std::string& key, std::size_t guess) const {
    if (guess < keys.size() && keys[guess].first == key) return static_cast<u32>(guess);
    const auto found = places.find(key);
    return found == places.end() ? kNone : found->second;
  }
  u32 add(const std::string& key, u8 kinds, std::size_t guess = kNone) {
    u32 place = find(key, guess);
    if (place == kNone) {
      places.emplace(key, place = static_cast<u32>(keys.size()));
      keys.emplace_back(key, 0);
    }
    keys[place].second |= kinds;
    return place;
  }
  void add_rows(std::string_view text, const std::string& file, u64 first_line) {
    JsonRow row;
    for_each_json_line(text, [&](u32 number, std::string_view line) {
      parse_line(line, file, first_line + number, row);
      u32 last = kNone;
      for (const JsonMember& member : row.members()) last = add(member.key, member.kind, last + 1);
      return true;
    });
  }
};

struct JsonSurvey {
  JsonKeys found;
  std::vector<Chunk> chunks;
  bool is_whole = true;  // or else of the first row
};

JsonSurvey survey_json(ByteStream& text, const std::string& file) {
  JsonSurvey survey;
  LineChunks lines(text, file);
  std::vector<std::string> texts(4 * static_cast<std::size_t>(thread_count()));
  for (std::size_t count = texts.size(); count == texts.size();) {
    const std::size_t first = survey.chunks.size();
    for (count = 0; count < texts.size(); ++count) {
      const Chunk chunk = lines.next(texts[count], kMaxRows);
      if (chunk.row_count == 0) break;
      survey.chunks.push_back(chunk);
    }
    std::vector<JsonKeys> found(count);
    parallel_in_order(count,
                      [&](std::size_t i) { found[i].add_rows(texts[i], file, survey.chunks[first + i].first_line); });
    for (const JsonKeys& some : found) {
      for (const auto& [key, kinds] : some.keys) survey.found.add(key, kinds);
    }
    if (survey.found.keys.size() > kMaxColumns)
      fail(Fault::kData, "{} has over {} keys, the limit of columns", file, kMaxColumns);
  }
  return survey;
}

// Empty if there is none.
std::string_view first_json_line(ByteStream& text, u32& number) {
  for (std::size_t wanted = 1;;) {
    const std::string_view start = text.peek(wanted);
    std::string_view first;
    for_each_json_line(start, [&](u32 line_number, std::string_view line) {
      number = line_number;
      first = line;
      return false;
    });
    if (first.ends_with('\n') || start.size() < wanted || wanted > kMaxRowBytes) return first;
    wanted = start.size() + (start.size() < kJsonChunkBytes ? 1 : start.size());
  }
}

ColumnStyle json_style(const std::string& key, u8 kinds, bool is_whole) {
  ColumnStyle style = typed_style(key, Storage::kText);
  if (kinds != kJsonText) style.likely_type = CellType::kNumber;
  style.decimal_is_settled = kinds == kJsonNumber;
  style.has_booleans = (kinds & kJsonTruth) != 0;
  style.typed = is_whole && (kinds == kJsonText || kinds == kJsonNumber || kinds == kJsonTruth);
  if (style.typed && kinds == kJsonTruth) style.sql_type = "BOOLEAN";
  if ((kinds & kJsonNested) != 0) style.refusal = kNestedRefusal;
  return style;
}

class JsonPart : public TablePart {
 public:
  JsonPart(Heading heading, JsonSurvey survey, Input input, std::function<Input()> reopen, StoredText stored,
           const ReadOptions& options)
      : TablePart(std::move(heading), options.missing),
        survey_(std::move(survey)),
        input_(std::move(input)),
        reopen_(std::move(reopen)),
        stored_(std::move(stored)),
        seen_(this->heading().columns.size()) {
    for (std::size_t column = 0; column < survey_.found.keys.size(); ++column) seen_[column] = true;
  }

  class Batch : public ColumnBatch {
   public:
    explicit Batch(const JsonPart& json) : ColumnBatch(json), json_(json), buffers_(json.seen_.size()) {}

    void unpack() override { parse({}, 0); }
    void unpack_past_faults(std::span<std::string> faults) override { parse({}, 0, faults); }
    void parse(std::span<const u32> wanted, u32 first_row, std::span<std::string> faults = {});

    [[nodiscard]] std::size_t row_count() const override { return lines_.size(); }
    [[nodiscard]] std::string place(std::size_t row) const override {
      return fmt::format("{}: line {}", json_.name(), lines_[row]);
    }

    std::string text;
    u64 first_line = 0;

   private:
    [[nodiscard]] ColumnCells own_column(u32 column) const override { return buffers_[column].cells(); }
    [[nodiscard]] u32 column_of(const std::string& key, u32 guess);

    const JsonPart& json_;
    std::vector<u64> lines_;
    std::vector<CellBuffer> buffers_;
    std::unordered_map<std::string, u32> late_keys_;  // those that the survey did not see
  };

  [[nodiscard]] std::unique_ptr<ColumnBatch> make_batch() const override { return std::make_unique<Batch>(*this); }
  [[nodiscard]] SizeEstimate estimate_size() const override {
    SizeEstimate size{0, survey_.found.keys.size()};
    for (const Chunk& chunk : survey_.chunks) size.row_count += chunk.row_count;
    return size;
  }
  [[nodiscard]] std::size_t stored_bytes() const override { return stored_.size_bytes; }

  void look_ahead(const std::function<bool(const ColumnBatch&)>& visit) override {
    if (!survey_.is_whole) return;
    const std::unique_ptr<ByteStream> text = input_.text ? reopen_().text : stored_.stream();
    LineChunks lines(*text, name());
    Batch batch(*this);
    for (Chunk chunk; (chunk = lines.next(batch.text, kMaxRows)).row_count > 0;) {
      batch.first_line = chunk.first_line;
      batch.unpack();
      if (!visit(batch)) return;
    }
  }

  bool allow_waiting(bool allowed) override { return input_.text && input_.text->allow_waiting(allowed); }

  std::size_t take_next(ColumnBatch& batch, std::size_t most_rows) override {
    if (!lines_) lines_.emplace(*input_.text, name());
    auto& own = static_cast<Batch&>(batch);
    const Chunk chunk = lines_->next(own.text, most_rows);
    own.first_line = chunk.first_line;
    // The rows that were taken last are unpacked only after the end is first reported.
    if (chunk.row_count == 0 && !input_.text->is_paused() && std::exchange(has_ended_, true)) warn_of_absent_keys();
    return chunk.row_count;
  }

  std::vector<Chunk> find_chunks(std::size_t first_byte, std::size_t end_byte) override {
    std::vector<Chunk> chunks = survey_.chunks;
    std::erase_if(chunks, [&](const Chunk& chunk) { return chunk.begin < first_byte || chunk.begin >= end_byte; });
    return chunks;
  }

  void read(const Chunk& chunk, std::span<const u32> wanted, u32 first_row, ColumnBatch& batch) const override {
    if (chunk.begin == survey_.chunks.front().begin) warn_of_absent_keys();
    auto& own = static_cast<Batch&>(batch);
    own.text.resize(chunk.end - chunk.begin);
    stored_.read(chunk.begin, own.text);
    own.first_line = chunk.first_line;
    own.parse(wanted, first_row);
  }

 private:
  // Writers leave out the keys of missing cells, so this may be right. It may also be a slip.
  void warn_of_absent_keys() const {
    std::vector<std::string> absent;
    for (const u32 column : used_columns()) {
      if (!seen_[column]) absent.push_back(column_name(column));
    }
    if (!absent.empty())
      warn(Fault::kData, "{}: no line has the key {}, so it is missing in every row", name(), quoted_list(absent));
  }

  JsonSurvey survey_;
  Input input_;  // has text only if the part is read once
  std::function<Input()> reopen_;
  StoredText stored_;
  std::optional<LineChunks> lines_;
  bool has_ended_ = false;
  mutable std::deque<std::atomic<bool>> seen_;  // [column]
};

u32 JsonPart::Batch::column_of(const std::string& key, u32 guess) {
  if (const u32 column = json_.survey_.found.find(key, guess); column != kNone) return column;
  const auto [late, added] = late_keys_.try_emplace(key, kNone);
  if (added && !key.starts_with('#')) late->second = json_.look_up(key, Role::kMentioned).value_or(kNone);
  if (late->second >= buffers_.size()) return kNone;
  json_.seen_[late->second] = true;
  return late->second;
}

void JsonPart::Batch::parse(std::span<const u32> wanted, u32 first_row, std::span<std::string> faults) {
  const std::vector<u32> used = json_.used_columns();
  std::vector<u8> is_used(buffers_.size());
  for (const u32 column : used) {
    is_used[column] = 1;
    buffers_[column].clear();
  }
  lines_.clear();
  late_keys_.clear();
  JsonRow row;
  const auto add_cells = [&](std::string_view line) {
    parse_line(line, json_.name(), lines_.back(), row);
    u32 column = kNone;
    for (const JsonMember& member : row.members()) {
      column = column_of(member.key, column + 1);
      if (column == kNone || is_used[column] == 0) continue;
      if (member.kind == kJsonNested || buffers_[column].spans.size() == lines_.size()) {
        fail(Fault::kData, "{}: the key {} {}", place(lines_.size() - 1), in_quotes(member.key),
             member.kind == kJsonNested ? kNestedRefusal : "comes twice");
      }
      buffers_[column].add_text(member.cell);
    }
  };
  for_each_json_line(text, [&](u32 number, std::string_view line) {
    if (!wanted.empty() && wanted[lines_.size()] != first_row++) return true;
    lines_.push_back(first_line + number);
    try {
      add_cells(line);
    } catch (const Error& error) {
      if (faults.empty()) throw;
      faults[lines_.size() - 1] = error.what();
    }
    for (const u32 other : used) {
      if (buffers_[other].spans.size() < lines_.size()) buffers_[other].add_text("");
    }
    return wanted.empty() || lines_.size() < wanted.size();
  });
}

Heading json_heading(const JsonSurvey& survey, const Input& input, const ReadOptions& options,
                     const std::vector<std::string>& expected) {
  const std::string packing = input.compression.empty() ? "" : input.compression + ", ";
  Heading heading = typed_heading(input.name, packing + input.encoding + ", JSON lines", options);
  JsonKeys folded;
  JsonKeys exact;
  for (const auto& [key, kinds] : survey.found.keys) {
    const std::string& name = heading.columns.emplace_back(json_style(key, kinds, survey.is_whole)).name;
    folded.add(folded_name(name), 0);
    if (exact.add(name, 0) + 1 < heading.columns.size()) {
      fail(Fault::kData, "{}: two keys are spellings of {}; spell them alike", input.name, in_quotes(name));
    }
  }
  const auto is_there = [&](const std::string& name) { return folded.places.contains(folded_name(name)); };
  std::vector<std::string> named = expected;
  std::erase(named, "");
  if (survey.is_whole && !named.empty() && std::ranges::none_of(named, is_there)) {
    std::vector<std::string> keys;
    for (const ColumnStyle& column : heading.columns) keys.push_back(column.name);
    fail(Fault::kData, "{} is JSON, not a table with the columns {}; its keys are {}", input.name, quoted_list(named),
         quoted_list(keys));
  }
  for (const std::string& name : named) {
    if (name.starts_with('#') || is_there(name)) continue;
    heading.columns.push_back({.name = normal_form(name), .listed = false});
    folded.add(folded_name(name), 0);
  }
  return heading;
}

}  // namespace

bool looks_like_json_lines(ByteStream& text) {
  std::string_view start = text.peek(kByteOrderMark.size() + 1);
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  const std::size_t first = start.find_first_not_of(kJsonBlanks);
  if (first == start.npos || start[first] != '{') return false;
  u32 number = 0;
  const std::string_view line = first_json_line(text, number);
  // An object above a header is a title.
  const std::string_view rest(line.end(), text.peek(0).end());
  const std::size_t next = rest.find_first_not_of(kJsonBlanks);
  return JsonRow().parse(line) && (next == rest.npos || rest[next] == '{');
}

std::unique_ptr<TablePart> open_json_lines(Input input, const std::function<Input()>& reopen,
                                           const ReadOptions& options, const std::vector<std::string>& expected,
                                           Reading reading, TextStore& store) {
  StoredText stored;
  JsonSurvey survey;
  if (reading != Reading::kOnce) {
    const bool in_place = input.plain_file && store.take_descriptor();
    stored = in_place ? StoredText{input.plain_file, 0, {}, input.stored_bytes} : store.copy(*input.text);
    input.text.reset();
    input.plain_file.reset();
    survey = survey_json(*stored.stream(), input.name);
  } else if (reopen) {
    survey = survey_json(*reopen().text, input.name);
  } else {
    u32 number = 0;
    const std::string_view first = first_json_line(*input.text, number);
    survey.found.add_rows(first, input.name, number + 1);
    survey.is_whole = first.empty();
  }
  const bool is_empty = survey.is_whole && survey.chunks.empty();
  Heading heading = json_heading(survey, input, options, is_empty ? std::vector<std::string>() : expected);
  return std::make_unique<JsonPart>(std::move(heading), std::move(survey), std::move(input), reopen, std::move(stored),
                                    options);
}

}  // namespace trainer
