#include "engine/backend/cpu/grow/arranged_bins.h"

#include <algorithm>
#include <optional>

namespace trainer::cpu {
namespace {

bool has_same_bins(const Dataset& a, const Dataset& b) {
  return a.layout == b.layout && a.row_count == b.row_count && a.bins.data() == b.bins.data() &&
         a.sparse_starts.data() == b.sparse_starts.data() && a.sparse_cells.data() == b.sparse_cells.data();
}

}  // namespace

struct BinShelf::Entry {
  std::vector<Dataset> sets;  // held, so that no others can come to lie at their addresses
  std::mutex mutex;
  std::optional<ArrangedBins> bins;
};

std::shared_ptr<const ArrangedBins> BinShelf::arrange(std::span<const Dataset> sets) {
  const std::shared_ptr<Entry> entry = entry_of(sets);
  const std::lock_guard lock(entry->mutex);
  if (!entry->bins) entry->bins.emplace(sets);
  return {entry, &*entry->bins};
}

std::shared_ptr<BinShelf::Entry> BinShelf::entry_of(std::span<const Dataset> sets) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const std::weak_ptr<Entry>& entry) { return entry.expired(); });
  for (const std::weak_ptr<Entry>& held : entries_) {
    std::shared_ptr<Entry> entry = held.lock();
    if (entry && std::ranges::equal(entry->sets, sets, has_same_bins)) return entry;
  }
  auto entry = std::make_shared<Entry>();
  entry->sets.assign(sets.begin(), sets.end());
  entries_.push_back(entry);
  return entry;
}

}  // namespace trainer::cpu
