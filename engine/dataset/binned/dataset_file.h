// The binned dataset file that `trainer bin` writes: a training set, ready to be mapped into memory.
//
// Layout: the magic, the version, a description, the arrays (each aligned to 64 bytes), and the block_checksum
// of all that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/magic.h"
#include "engine/dataset/load.h"

namespace trainer {

inline constexpr u32 kDatasetVersion = 2;

// A config key that shaped the file, and its value as a message would show it.
struct BinSetting {
  std::string key;
  std::string value;  // empty if the key was not set
};

struct DatasetFile {
  std::vector<BinSetting> settings;
  Schema schema;
  std::shared_ptr<const MappedFile> mapped;
  NamedSet train;
  NamedSet held_out;  // has no rows without data.valid_fraction
};

// Reads the training set of `request` and writes it to `path`. Meanwhile the bins lie in a temporary file beside it.
Schema make_dataset_file(LoadRequest request, const std::string& path);

bool is_dataset_file(const std::string& path);
// Checks the checksum and every index that a backend will follow. The arrays share `bytes`, which must be
// aligned to 8. The members of a division share the checking; each gets its own training rows, and the leader
// those held out.
DatasetFile parse_dataset_file(const SharedArray<char>& bytes, const std::string& name, const Division& division = {});

// Also fails unless binning the original text under `request` would have given this file.
DatasetFile map_dataset_file(const std::string& path, const LoadRequest& request);

}  // namespace trainer
