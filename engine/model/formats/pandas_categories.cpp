#include "engine/model/formats/pandas_categories.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "engine/model/formats/import_support.h"

namespace trainer::lightgbm {
namespace {

struct NameList {
  CategoryNames names;
  bool numbers = true;  // given to the wrong feature, they would be read without a complaint
  bool codes = true;    // 0, 1, ..: it makes no difference whose they are

  [[nodiscard]] double last_code() const { return static_cast<double>(names.size()) - 1; }
};

std::vector<NameList> read_name_lists(std::string_view text) {
  const nlohmann::json lists = nlohmann::json::parse(text, nullptr, false);
  require_sound(lists.is_null() || lists.is_array(), "pandas_categorical");
  std::vector<NameList> result;
  for (const nlohmann::json& names : lists) {
    require_sound(names.is_array(), "pandas_categorical");
    NameList& list = result.emplace_back();
    for (const nlohmann::json& name : names) {
      require_sound(name.is_primitive(), "pandas_categorical");
      list.names.push_back(name.is_string() ? name.get<std::string>() : name.dump());
      const std::string& last = list.names.back();
      list.numbers &= !name.is_string() || last.find_first_not_of("0123456789+-.") == std::string::npos;
      list.codes &=
          last == std::to_string(list.names.size() - 1) || (name.is_boolean() && name == (list.names.size() == 2));
    }
  }
  return result;
}

constexpr double kConstant = -1;

// The highest value that training saw, if the feature may hold codes at all. Its info is "[0:3]", or its codes as
// "-1:2:0:1", or "none" if it was constant.
double highest_code(std::string_view info) {
  double highest = kConstant;
  for (const std::string_view part : split_at(info == "none" ? "" : info, "[:]")) {
    const auto value = parse_field<double>(part, "feature_infos");
    if (info.starts_with('[') && !(value >= 0 && value == std::floor(value))) return HUGE_VAL;
    highest = std::max(highest, value);
  }
  return highest;
}

using Owners = std::vector<std::size_t>;  // by list
using MayOwn = std::function<bool(std::size_t list, std::size_t feature)>;

// Gives each list the first feature that may own it, or the last. Every way to place the lists lies between the two.
std::optional<Owners> place_lists(std::size_t list_count, std::size_t feature_count, const MayOwn& may_own, bool last) {
  Owners owners(list_count);
  std::size_t placed = 0;
  for (std::size_t step = 0; step < feature_count && placed < list_count; ++step) {
    const std::size_t list = last ? list_count - 1 - placed : placed;
    owners[list] = last ? feature_count - 1 - step : step;
    placed += may_own(list, owners[list]) ? 1 : 0;
  }
  return placed == list_count ? std::optional(owners) : std::nullopt;
}

Owners infer_owners(const std::vector<NameList>& lists, const Schema& schema, std::span<const std::string_view> infos) {
  std::vector<double> highest;
  Owners usual;
  for (std::size_t feature = 0; feature < infos.size(); ++feature) {
    highest.push_back(highest_code(infos[feature]));
    if (schema.features[feature].categorical()) usual.push_back(feature);
  }
  const MayOwn fits = [&](std::size_t list, std::size_t feature) {
    return highest[feature] <= lists[list].last_code();
  };
  bool is_usual = usual.size() == lists.size();
  for (std::size_t list = 0; is_usual && list < lists.size(); ++list) is_usual = fits(list, usual[list]);

  // Any flag or small count fits any list, so a numeric feature must do more than fit. Text that is given to the wrong
  // feature leaves the right one numeric, and prediction then refuses its cells.
  const MayOwn may_own = [&](std::size_t list, std::size_t feature) {
    if (!fits(list, feature) || schema.features[feature].categorical()) return fits(list, feature);
    if (is_usual) return lists[list].numbers && highest[feature] >= std::max(highest[usual[list]], 1.0);
    return lists[list].numbers || highest[feature] == lists[list].last_code() || highest[feature] == kConstant;
  };
  const std::optional<Owners> first = place_lists(lists.size(), infos.size(), may_own, false);
  const std::optional<Owners> last = place_lists(lists.size(), infos.size(), may_own, true);
  const auto refuse = [&](const std::string& doubt) {
    fail(Fault::kData,
         "it has the categories of {} pandas columns, and does not say whose they are{}; name those columns with "
         "--pandas-categories, or remove its last line and give predict those columns as codes",
         lists.size(), doubt);
  };
  if (!first || !last) refuse("");
  for (std::size_t list = 0; list < lists.size(); ++list) {
    if ((*first)[list] == (*last)[list] || lists[list].codes) continue;
    refuse(fmt::format(": those from {:?} fit both {:?} and {:?}", lists[list].names.front(),
                       schema.features[(*first)[list]].name, schema.features[(*last)[list]].name));
  }
  Owners owners = *first;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    if (owners[list] != (*last)[list]) owners[list] = kNone;
  }
  return owners;
}

Owners named_owners(std::size_t list_count, const Schema& schema, std::span<const std::string> columns) {
  Owners owners;
  for (std::string name : columns) {
    std::ranges::replace(name, ' ', '_');  // as LightGBM does
    const std::optional<u32> feature = schema.find_feature(name);
    if (!feature) fail(Fault::kUsage, "--pandas-categories names {:?}, which is not a feature of it", name);
    if (std::ranges::count(owners, *feature) == 0) owners.push_back(*feature);
  }
  if (owners.size() != list_count) {
    fail(Fault::kUsage, "it has the categories of {} pandas columns, but --pandas-categories names {}", list_count,
         owners.size());
  }
  std::ranges::sort(owners);
  return owners;
}

}  // namespace

std::vector<CategoryNames> find_pandas_categories(std::string_view lists, const Schema& schema,
                                                  std::span<const std::string_view> infos,
                                                  std::span<const std::string> columns) {
  const std::vector<NameList> found = read_name_lists(lists);
  std::vector<CategoryNames> names(schema.features.size());
  if (found.empty() && columns.empty()) return names;
  const Owners owners =
      columns.empty() ? infer_owners(found, schema, infos) : named_owners(found.size(), schema, columns);
  for (std::size_t list = 0; list < found.size(); ++list) {
    if (owners[list] == kNone) continue;
    if (highest_code(infos[owners[list]]) > found[list].last_code()) {
      fail(Fault::kUsage, "{:?} has values that are not the codes of {} categories; check --pandas-categories",
           schema.features[owners[list]].name, found[list].names.size());
    }
    names[owners[list]] = found[list].names;
  }
  return names;
}

}  // namespace trainer::lightgbm
