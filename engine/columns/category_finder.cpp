#include "engine/columns/category_finder.h"

#include "engine/columns/numbers.h"

namespace trainer {
namespace {

std::string plainest_spelling(const std::string& text) {
  return canonical_category(text, text.find(',') == std::string::npos ? Decimal::kPoint : Decimal::kComma);
}

}  // namespace

CategoryFinder::CategoryFinder(std::span<const std::string> categories) {
  for (u32 place = 0; place < categories.size(); ++place) {
    exact_.emplace(categories[place], place + 1);
    const auto [entry, added] = respelt_.emplace(plainest_spelling(categories[place]), place + 1);
    if (!added) entry->second = kNone;
  }
}

u32 CategoryFinder::find_exact(std::string_view text) const {
  const auto exact = exact_.find(text);
  return exact == exact_.end() ? kNone : exact->second;
}

u32 CategoryFinder::find(const std::string& text) const {
  if (const u32 bin = find_exact(text); bin != kNone) return bin;
  const auto respelt = respelt_.find(plainest_spelling(text));
  return respelt == respelt_.end() ? kNone : respelt->second;
}

}  // namespace trainer
