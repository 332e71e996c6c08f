#include "engine/columns/category_finder.h"

#include "engine/base/checksum.h"
#include "engine/columns/numbers.h"

namespace trainer {
namespace {

std::string plainest_spelling(const std::string& text) {
  return canonical_category(text, text.find(',') == std::string::npos ? Decimal::kPoint : Decimal::kComma);
}

}  // namespace

CategoryFinder::CategoryFinder(std::span<const std::string> categories)
    : categories_(categories), exact_(categories.size(), [&](u32 place) { return checksum(categories[place]); }) {
  respelt_.reserve(categories.size());
  for (u32 place = 0; place < categories.size(); ++place) {
    const auto [entry, added] = respelt_.emplace(plainest_spelling(categories[place]), place + 1);
    if (!added) entry->second = kNone;
  }
}

u32 CategoryFinder::find_exact(std::string_view text) const {
  const u32 place = exact_.find(checksum(text), [&](u32 other) { return categories_[other] == text; });
  return place == kNone ? kNone : place + 1;
}

u32 CategoryFinder::find(const std::string& text) const {
  if (const u32 bin = find_exact(text); bin != kNone) return bin;
  const auto respelt = respelt_.find(plainest_spelling(text));
  return respelt == respelt_.end() ? kNone : respelt->second;
}

}  // namespace trainer
