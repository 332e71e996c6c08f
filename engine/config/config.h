// A config file, checked. Every path in it is ready to open from the working directory.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/params/data_options.h"
#include "engine/params/job_options.h"
#include "engine/params/train_params.h"

namespace trainer {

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
// Every fault is in the one SeveralErrors (faults.h) that it throws.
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
