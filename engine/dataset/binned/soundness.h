// Checks a table from a binned file for every invariant that the backends rely on.
#pragma once

#include "engine/base/bytes.h"
#include "engine/columns/schema.h"
#include "engine/dataset/named_set.h"

namespace trainer {

// `reader` reports the fault. The layout must be sound already. The first makes it safe to take a part of the rows,
// and the second checks such a part.
void check_shape(const ByteReader& reader, const NamedSet& table);
void check_rows(const ByteReader& reader, const Schema& schema, const NamedSet& table);

}  // namespace trainer
