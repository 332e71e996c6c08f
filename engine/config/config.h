// A config file, checked. Every path in it is ready to open from the working directory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/params/data_options.h"
#include "engine/params/train_params.h"

namespace trainer {

enum class BackendChoice : std::uint8_t { kAuto, kVulkan, kCpu };

struct DeviceOptions {
  BackendChoice backend = BackendChoice::kAuto;
  std::vector<int> index;          // empty: the best device
  std::vector<double> shares;      // of the rows, one per index; empty: equal
  int threads = 0;                 // 0: the cores this process may use
  std::uint64_t memory_limit = 0;  // in bytes, per device; 0: the device's own budget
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

  [[nodiscard]] std::string checkpoint() const { return model + ".checkpoint"; }
  [[nodiscard]] std::string rejected() const { return model + ".rejected"; }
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
  std::vector<SearchRange> ranges;  // ascending by key
};

struct Config {
  std::string path;
  DataOptions data;
  TrainParams train;
  DeviceOptions device;
  OutputOptions output;
  std::vector<Gate> gates;
  SearchOptions search;

  // Where each key that the user gave came from: "train.max_bin" -> "config.toml:7" or "--set".
  std::map<std::string, std::string, std::less<>> origins;

  [[nodiscard]] bool has(std::string_view key) const { return origins.contains(key); }
};

struct Overrides {
  std::vector<std::string> set;    // "section.key=value"
  std::vector<std::string> unset;  // "section.key"
};

// Reads a file, refuses what cannot work and warns of settings without effect. An empty path is an empty file.
Config read_config(const std::string& path, const Overrides& overrides = {});

// Sets one key, such as "train.num_leaves", from text as --set does.
void set_key(Config& config, std::string_view key, std::string_view value);

// The checks that depend on the objective. read_config makes them if the file names one; call this after inferring it.
void check_objective_settings(const Config& config);

// TOML for the keys that the user or set_key gave, with paths relative to `folder`, less the [search] section.
std::string write_config(const Config& config, const std::string& folder);

struct Setting {
  std::string name;
  std::string json;
};

// Every [train] parameter that shapes a model, in a fixed order: no path, time limit or metric.
std::vector<Setting> model_settings(const TrainParams& params);

}  // namespace trainer
