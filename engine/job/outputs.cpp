#include "engine/job/outputs.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <system_error>

#include "engine/base/atomic_file.h"
#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/read/table.h"

namespace trainer {

namespace fs = std::filesystem;

std::vector<std::string> input_files(const Config& config) {
  std::vector<std::string> files = files_behind(config.data.train);
  for (const auto* sets : {&config.data.valid, &config.data.test}) {
    for (const NamedTable& set : *sets) std::ranges::move(files_behind(set.table), std::back_inserter(files));
  }
  files.push_back(config.path);
  return files;
}

void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  std::set<fs::path> targets;
  for (const std::string& output : outputs) {
    if (output.empty() || output.starts_with("/dev/std") || is_stream_path(output)) continue;
    for (const std::string& input : inputs) {
      if (same_file(output, input == "-" ? "/dev/stdin" : input)) {
        fail(Fault::kUsage, "the output {} is also the input {}; write to another file", output, input);
      }
    }
    check_writable(output);
    if (!targets.insert(fs::weakly_canonical(fs::absolute(output))).second) {
      fail(Fault::kUsage, "two outputs go to {}; give each its own file", output);
    }
  }
}

void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs, const TableSpec& table) {
  // Listing a folder, or parsing a query, is spared where nothing could be written over.
  std::error_code absent;
  if (std::ranges::any_of(outputs, [&](const std::string& output) { return fs::is_regular_file(output, absent); })) {
    std::ranges::move(files_behind(table), std::back_inserter(inputs));
  }
  check_outputs(outputs, inputs);
}

void prepare_outputs(const Config& config, const std::vector<std::string>& outputs) {
  const std::vector<std::string> inputs = input_files(config);
  const std::string& dir = config.output.dir;
  std::error_code error;
  if (!dir.empty()) fs::create_directories(dir, error);
  if (error) fail(Fault::kOutput, "cannot create the output folder {}: {}", dir, error.message());
  check_outputs(outputs, inputs);
}

}  // namespace trainer
