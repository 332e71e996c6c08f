#include "engine/job/prediction_csv.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/predict/cpu/explainer.h"

namespace trainer {
namespace {

constexpr std::size_t kCellsPerTask = 8192;

// Digits with decimal and thousands marks of any convention, and perhaps an exponent; or infinity.
bool is_unsigned_number(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text == "inf" || text == "Inf" || text == "INF" || text == "infinity" || text == "Infinity") return true;
  const std::string_view mantissa = text.substr(0, text.find_first_not_of("0123456789.,' "));
  if (mantissa.find_first_of(kDigits) == std::string_view::npos) return false;
  text.remove_prefix(mantissa.size());
  if (text.empty()) return true;
  if (text.front() != 'e' && text.front() != 'E') return false;
  text.remove_prefix(1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

}  // namespace

bool is_formula(std::string_view cell) {
  // Spreadsheets may trim a cell before they look at it.
  cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\r\n")));
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  return cell.size() > 1 && (cell.front() == '+' || cell.front() == '-') && !is_unsigned_number(cell.substr(1));
}

// CSV text in the making. Every cell is followed by a comma, and end_line() replaces the last one.
class PredictionWriter::Lines {
 public:
  explicit Lines(bool verbatim) : verbatim_(verbatim) {}

  void add_text(std::string_view cell) {
    // Semicolons and tabs are quoted too, or a spreadsheet that splits there could find a formula in a part.
    const bool quoted = cell.find_first_of(",\"\r\n;\t") != std::string_view::npos;
    if (quoted) text_ += '"';
    if (!verbatim_ && is_formula(cell)) {
      text_ += '\'';
      if (first_formula_.empty()) first_formula_ = cell;
    }
    for (const char character : cell) text_.append(character == '"' ? 2 : 1, character);
    text_ += quoted ? "\"," : ",";
  }

  // In the fewest digits that read back exactly.
  template <typename Number>
  void add_numbers(std::span<const Number> numbers) {
    std::array<char, 32> digits{};
    for (Number number : numbers) {
      // The sign of a NaN depends on the processor.
      if constexpr (std::is_floating_point_v<Number>) number = std::isnan(number) ? std::abs(number) : number;
      char* end = std::to_chars(digits.begin(), digits.end() - 1, number).ptr;
      *end = ',';
      text_.append(digits.data(), end + 1 - digits.data());
    }
  }

  void end_line() { text_.back() = '\n'; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::string& first_formula() const { return first_formula_; }

 private:
  bool verbatim_;
  std::string text_;
  std::string first_formula_;
};

PredictionWriter::PredictionWriter(const Model& model, PredictionColumns columns, AtomicFile& file)
    : model_(model), columns_(std::move(columns)), reasons_(model, columns_.reasons), file_(file) {
  const std::vector<std::string> names = column_names();
  column_count_ = names.size();
  std::unordered_set<std::string_view> seen;
  Lines header(columns_.verbatim);
  for (const std::string& name : names) {
    if (!seen.insert(name).second) warn(Fault::kUsage, "the output has two columns named \"{}\"", name);
    header.add_text(name);
  }
  header.end_line();
  flush(header);
}

std::vector<std::string> PredictionWriter::column_names() const {
  std::vector<std::string> names = columns_.keep;
  names.emplace_back("prediction");
  std::vector<std::string> suffixes = {""};
  if (model_.trees_per_round > 1) {
    suffixes.clear();
    for (const std::string& name : model_.schema.classes) {
      names.push_back("p_" + name);
      suffixes.push_back(":" + name);
    }
  }
  if (model_.decision.threshold) names.emplace_back("decision");
  if (model_.decision.interval) names.insert(names.end(), {"lower", "upper"});
  for (std::size_t place = 1; place <= reasons_.count(); ++place) {
    names.insert(names.end(), {fmt::format("reason_{}", place), fmt::format("reason_{}_contrib", place)});
  }
  if (columns_.raw) {
    for (const std::string& suffix : suffixes) names.push_back("raw" + suffix);
  }
  if (columns_.leaves) {
    for (std::size_t tree = 0; tree < model_.trees.size(); ++tree) names.push_back(fmt::format("leaf_{}", tree));
  }
  if (columns_.contributions) {
    for (const std::string& suffix : suffixes) {
      for (const Feature& feature : model_.schema.features) names.push_back("contrib_" + feature.name + suffix);
      names.push_back("bias" + suffix);
    }
  }
  return names;
}

void PredictionWriter::append_row(const PredictedRows& rows, std::size_t row, std::vector<double>& outputs,
                                  Lines& lines) const {
  const auto part = [row](auto values, std::size_t width) { return values.subspan(row * width, width); };
  for (const std::string& cell : part(rows.kept, columns_.keep.size())) lines.add_text(cell);
  const std::span<const double> raw = part(rows.raw_scores, model_.trees_per_round);
  if (raw.size() > 1) lines.add_text(model_.schema.classes[model_.leading_output(raw)]);
  outputs.assign(raw.begin(), raw.end());
  model_.predict(outputs);
  lines.add_numbers<double>(outputs);
  if (model_.decision.threshold) lines.add_text(decided_class(model_, outputs[0]));
  if (model_.decision.interval) {
    const auto [lower, upper] = model_.decision.interval->around(outputs[central_quantile(model_.quantiles)], outputs);
    lines.add_numbers<double>(std::array{lower, upper});
  }
  if (reasons_.count() > 0) {
    for (const Reason& reason : reasons_.find(raw, part(rows.contributions, contribution_count(model_)))) {
      lines.add_text(reason.column);
      lines.add_numbers<double>({&reason.contribution, 1});
    }
  }
  if (columns_.raw) lines.add_numbers(raw);
  if (columns_.leaves) lines.add_numbers(part(rows.leaves, model_.trees.size()));
  if (columns_.contributions) lines.add_numbers(part(rows.contributions, contribution_count(model_)));
  lines.end_line();
}

void PredictionWriter::write(const PredictedRows& rows) {
  const std::size_t row_count = rows.raw_scores.size() / model_.trees_per_round;
  const std::size_t grain = kCellsPerTask / (column_count_ + 3) + 1;
  std::vector<Lines> pieces((row_count + grain - 1) / grain, Lines(columns_.verbatim));
  parallel_ranges(row_count, grain, [&](std::size_t begin, std::size_t end) {
    Lines lines(columns_.verbatim);
    std::vector<double> outputs;
    for (std::size_t row = begin; row < end; ++row) append_row(rows, row, outputs, lines);
    pieces[begin / grain] = std::move(lines);
  });
  for (const Lines& lines : pieces) flush(lines);
}

void PredictionWriter::flush(const Lines& lines) {
  if (!lines.first_formula().empty() && !std::exchange(warned_of_formula_, true)) {
    const std::string& cell = lines.first_formula();
    warn(Fault::kData,
         "text that a spreadsheet would run as a formula, such as \"{}\", got a leading '; --verbatim leaves it as it "
         "is",
         cell.substr(0, cell.find_first_of("\r\n")));
  }
  file_.write(lines.text());
}

}  // namespace trainer
