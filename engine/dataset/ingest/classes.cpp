#include "engine/dataset/ingest/classes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/columns/limits.h"

namespace trainer {
namespace {

// A label with up to this many whole numbers may as well be classes as amounts.
constexpr std::size_t kFewValues = 20;
constexpr std::size_t kLabelGrain = std::size_t{1} << 16;

std::optional<double> as_number(const std::string& text) { return parse_number(text, Decimal::kPoint); }

// Ascending, without NaN. Gives up, with an incomplete result, once there are more than `most`.
std::vector<double> distinct_values(std::span<const double> values, std::size_t most) {
  const auto add = [most](std::vector<double>& sorted, std::span<const double> more) {
    for (const double value : more) {
      if (sorted.size() > most) return;
      // Counting has no branch to mispredict, unlike a search.
      const auto below = std::ranges::count_if(sorted, [value](double known) { return known < value; });
      const auto place = sorted.begin() + below;
      if ((place == sorted.end() || *place != value) && !std::isnan(value)) sorted.insert(place, value);
    }
  };
  std::vector<double> all;
  std::mutex mutex;
  parallel_ranges(values.size(), kLabelGrain, [&](std::size_t begin, std::size_t end) {
    std::vector<double> some;
    add(some, values.subspan(begin, end - begin));
    const std::lock_guard lock(mutex);
    add(all, some);
  });
  return all;
}

template <typename Map>
void map_labels(std::span<double> labels, const Map& map) {
  parallel_ranges(labels.size(), kLabelGrain, [&](std::size_t begin, std::size_t end) {
    for (double& label : labels.subspan(begin, end - begin)) label = std::isnan(label) ? label : map(label);
  });
}

bool is_no_and_yes(const std::string& first, const std::string& second) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kPairs = {
      {{"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}}};
  return std::ranges::any_of(kPairs, [&](const auto& pair) {
    return equals_ignoring_case(first, pair.first) && equals_ignoring_case(second, pair.second);
  });
}

void check_class_count(const std::vector<std::string>& classes, const LabelRequest& request) {
  const std::string label = fmt::format("{}: the label {}", request.file, in_quotes(request.column));
  if (classes.size() == 1) {
    fail(Fault::kData, "{} has only one class, {}; training needs rows of two", label, in_quotes(classes.front()));
  }
  if (classes.size() > kMaxClasses) fail(Fault::kData, "{} has more than {} classes, the limit", label, kMaxClasses);
  if (classes.size() > 2 && request.kind == LabelKind::kBinary) {
    fail(Fault::kData, "{} has {} classes ({}), but a binary objective needs two; use multiclass, or see data.missing",
         label, classes.size(), quoted_list(classes));
  }
  if (classes.size() > 2 && !request.positive.empty()) {
    fail(Fault::kUsage, "{} has {} classes, but data.positive is for two", label, classes.size());
  }
}

// Either kind of slip adds a class, and can turn a binary task into a multiclass one.
void warn_of_doubtful_classes(const std::vector<std::string>& classes, const LabelRequest& request) {
  const auto doubt = [&](const std::string& cause, std::string_view remedy) {
    warn(Fault::kData, "the label {} has {}; {}, or list the label in data.categorical to agree",
         in_quotes(request.column), cause, remedy);
  };
  // "none" is too often a real class.
  const auto missing = std::ranges::find_if(
      classes, [](const std::string& name) { return is_missing_number(name) && !equals_ignoring_case(name, "none"); });
  if (missing != classes.end()) {
    doubt("the class " + in_quotes(*missing), "if that means no label, list it in data.missing");
  }
  std::unordered_map<std::string, std::string> by_folded_name;
  for (const std::string& name : classes) {
    const auto [first, added] = by_folded_name.emplace(folded_name(name), name);
    if (added) continue;
    doubt(fmt::format("the separate classes {} and {}", in_quotes(first->second), in_quotes(name)), "spell them alike");
    return;
  }
}

// A file that is cut inside its last cell still has whole rows.
void warn_of_cut_label(const std::vector<std::string>& classes, const std::string& last, const LabelRequest& request) {
  const auto whole = std::ranges::find_if(classes, [&](const std::string& name) { return name.starts_with(last); });
  if (whole == classes.end()) return;
  warn(Fault::kData, "{}: only the last row has the class {}, the start of {}; the file may be cut short", request.file,
       in_quotes(last), in_quotes(*whole));
}

void put_positive_last(std::vector<std::string>& classes, bool numbers, const LabelRequest& request) {
  if (!request.positive.empty()) {
    const u32 positive = ClassFinder(classes).find(normal_form(request.positive));
    if (positive == kNone) {
      fail(Fault::kData, "{}: data.positive is {}, but the classes of {} are {}", request.file,
           in_quotes(request.positive), in_quotes(request.column), quoted_list(classes));
    }
    std::swap(classes[positive], classes[1]);
  } else if (is_no_and_yes(classes[1], classes[0])) {
    std::swap(classes[0], classes[1]);
  } else if (!numbers && !is_no_and_yes(classes[0], classes[1])) {
    warn(Fault::kData, "of {} and {}, {} is taken as the positive class; set data.positive to choose",
         in_quotes(classes[0]), in_quotes(classes[1]), in_quotes(classes[1]));
    return;
  }
  if (classes[0] == "0" && classes[1] == "1") return;
  info("label {}: {} is the positive class and {} the negative", in_quotes(request.column), in_quotes(classes[1]),
       in_quotes(classes[0]));
}

void order_classes(std::vector<std::string>& classes, const LabelRequest& request) {
  std::ranges::sort(classes);
  const bool numbers =
      std::ranges::all_of(classes, [](const std::string& name) { return as_number(name).has_value(); });
  if (numbers) std::ranges::stable_sort(classes, {}, [](const std::string& name) { return *as_number(name); });
  check_class_count(classes, request);
  if (!request.declared) warn_of_doubtful_classes(classes, request);
  if (classes.size() == 2) put_positive_last(classes, numbers, request);
}

}  // namespace

CodedTexts read_class_names(const ColumnBatch& batch, u32 column) {
  CodedTexts texts = read_texts(batch, column);
  if (batch.part().column_style(column).likely_type != CellType::kNumber) return texts;
  for (std::size_t code = 0; code < texts.values.size(); ++code) {
    std::string& text = texts.values[code];
    if (is_missing_number(text)) text.clear();
    const auto number = as_number(text);
    if (number && (std::isinf(*number) || *number != std::floor(*number))) {
      fail(Fault::kData,
           "{}: the label {} is {}, but classes are whole numbers or text; use the objective cross_entropy for "
           "probabilities, or regression",
           batch.place(texts.first_row_with(code)), in_quotes(batch.part().column_name(column)), text);
    }
    if (number && text.starts_with('+')) text = number_text(*number);
  }
  return texts;
}

std::vector<std::string> learn_classes(std::span<double> labels, const std::vector<std::string>& names,
                                       const LabelRequest& request) {
  std::vector<u8> used(names.size());
  std::vector<std::string> classes;
  for (std::size_t row = 0; row < labels.size() && classes.size() < min(names.size(), kMaxClasses + 1); ++row) {
    if (std::isnan(labels[row])) continue;
    const auto code = static_cast<std::size_t>(labels[row]);
    if (std::exchange(used[code], 1) != 0) continue;
    if (row + 1 == labels.size() && !request.declared) warn_of_cut_label(classes, names[code], request);
    classes.push_back(names[code]);
  }
  order_classes(classes, request);
  const ClassFinder finder(classes);
  std::vector<double> class_of_code(names.size());
  for (std::size_t code = 0; code < names.size(); ++code)
    class_of_code[code] = used[code] ? finder.find(names[code]) : 0;
  map_labels(labels, [&](double code) { return class_of_code[static_cast<u32>(code)]; });
  return classes;
}

std::vector<std::string> infer_classes(std::span<double> labels, const LabelRequest& request) {
  const std::vector<double> values = distinct_values(labels, kFewValues);
  const bool whole = std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
  if (!whole || values.size() > kFewValues) return {};
  std::vector<std::string> classes(values.size());
  std::ranges::transform(values, classes.begin(), number_text);
  if (classes.size() > 2) {
    fail(Fault::kUsage,
         "{}: the label {} holds {} whole numbers, from {} to {}, which may be classes or amounts; set train.objective "
         "to multiclass or regression",
         request.file, in_quotes(request.column), classes.size(), classes.front(), classes.back());
  }
  order_classes(classes, request);
  map_labels(labels, [positive = *as_number(classes[1])](double label) { return label == positive ? 1.0 : 0.0; });
  return classes;
}

}  // namespace trainer
