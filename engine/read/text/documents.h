// Text that is no table, though it would split at commas.
#pragma once

#include "engine/read/text/head.h"

namespace trainer {

// Fails if the text is JSON, HTML or XML.
void refuse_documents(const HeadText& head);

}  // namespace trainer
