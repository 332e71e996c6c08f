// Whether a config asks for the dataset that a binned file holds.
#pragma once

#include <string>
#include <vector>

#include "engine/dataset/binned/dataset_file.h"

namespace trainer {

// Those that shape a training set of `row_count` rows.
std::vector<BinSetting> bin_settings(const LoadRequest& request, std::size_t row_count);

// Keys of [data] that the config leaves unset take the file's values.
void check_agreement(const DatasetFile& file, const LoadRequest& request, const std::string& name);

}  // namespace trainer
