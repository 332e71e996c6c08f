// The [device], [output], [[gates]] and [search] sections, checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace trainer {

enum class BackendChoice : std::uint8_t { kAuto, kVulkan, kCpu };

struct DeviceOptions {
  BackendChoice backend = BackendChoice::kAuto;
  std::vector<int> index;          // empty: the best device
  std::vector<double> shares;      // of the rows, one per index; empty: equal
  int threads = 0;                 // 0: the cores this process may use
  std::uint64_t memory_limit = 0;  // in bytes, per device; 0: the device's own budget
  double timeout = 0;              // in seconds; 0: that of each kind of device
};

// An empty path is an output that nobody asked for.
struct OutputOptions {
  std::string dir;  // already applied to the paths below
  std::string model = "model.bin";
  std::string metrics = "metrics.json";
  std::string report;
  std::string summary;
  std::string junit;
  std::string predictions;  // out of fold, from cv
  std::string trials = "trials.csv";
  std::string best_config = "best.toml";
  int checkpoint_every = 0;

  [[nodiscard]] std::string checkpoint() const { return model.empty() ? model : model + ".checkpoint"; }
  [[nodiscard]] std::string rejected() const { return model.empty() ? model : model + ".rejected"; }
  [[nodiscard]] std::string search_checkpoint() const { return model.empty() ? model : model + ".search"; }
};

struct Gate {
  std::string metric;
  std::optional<double> min;
  std::optional<double> max;
  std::vector<std::string> on;  // empty: every validation and test set
  std::string by;               // a column; the gate is checked for each of its values
  int min_rows = 1;             // smaller slices are not checked
  std::string baseline;
  double max_regression = 0;
  bool baseline_optional = false;
  std::string origin;  // such as "config.toml:31"
};

// Either `choices`, each ready for set_key, or the interval [min, max].
struct SearchRange {
  std::string key;  // the canonical name in [train]
  std::vector<std::string> choices;
  double min = 0;
  double max = 0;
  bool log = false;
  bool whole = false;
};

struct SearchOptions {
  int trials = 50;
  double max_seconds = 0;  // 0: no limit
  std::int64_t seed = 0;
  bool prune = true;
  std::vector<SearchRange> ranges;                     // ascending by key
  std::vector<std::vector<std::string>> first_trials;  // [trial][range], in place of their draws
};

}  // namespace trainer
