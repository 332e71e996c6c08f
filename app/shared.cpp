#include "app/shared.h"

#include <cstdio>
#include <filesystem>
#include <set>
#include <system_error>

#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/config/field.h"
#include "engine/dataset/load.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

void apply_device_flags(const Arguments& arguments, DeviceOptions& device) {
  const Section section = device_section(device);
  for (const auto& [flag, key] : {std::pair{"--backend", "backend"}, {"--device", "index"}, {"--threads", "threads"}}) {
    if (!arguments.has(flag)) continue;
    std::string text = arguments.text(flag);
    if (std::string_view(key) == "index") {
      text.clear();
      for (const std::string& index : arguments.list(flag)) text += (text.empty() ? "" : ",") + index;
    }
    assign(*section.find(key), {.kind = Value::Kind::kArgument, .text = text, .name = flag, .origin = "command line"});
  }
  set_thread_count(device.threads);
  if (device.backend == BackendChoice::kCpu && arguments.has("--device")) {
    warn(Fault::kUsage, "--device has no effect; it needs the backend auto or vulkan");
  }
}

bool is_stream(const std::string& path) {
  std::error_code absent;
  return path.empty() || path == "-" || path.starts_with("/dev/std") || fs::is_other(path, absent);
}

}  // namespace

Config config_from(const Arguments& arguments) {
  const std::string path = arguments.text("CONFIG", arguments.text("--config"));
  Config config = read_config(path, {arguments.list("--set"), arguments.list("--unset")});
  if (arguments.has("CONFIG") && config.data.train.empty()) {
    fail(Fault::kUsage, "{}: data.train is missing; add train = \"FILE\" under [data]", path);
  }
  apply_device_flags(arguments, config.device);
  return config;
}

DeviceOptions device_options_from(const Arguments& arguments) {
  DeviceOptions device;
  apply_device_flags(arguments, device);
  return device;
}

std::vector<std::string> input_files(const Config& config) {
  Paths patterns = config.data.train;
  for (const auto* sets : {&config.data.valid, &config.data.test}) {
    for (const NamedPaths& set : *sets) patterns.insert(patterns.end(), set.paths.begin(), set.paths.end());
  }
  std::vector<std::string> files = expand_paths(patterns);
  files.push_back(config.path);
  return files;
}

void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  std::set<fs::path> targets;
  for (const std::string& output : outputs) {
    if (is_stream(output)) continue;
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

void prepare_outputs(const Config& config, const std::vector<std::string>& outputs) {
  const std::vector<std::string> inputs = input_files(config);
  const std::string& dir = config.output.dir;
  std::error_code error;
  if (!dir.empty()) fs::create_directories(dir, error);
  if (error) fail(Fault::kOutput, "cannot create the output folder {}: {}", dir, error.message());
  check_outputs(outputs, inputs);
}

void print_error_line(const char* prefix, std::string_view message) {
  std::fputs(prefix, stderr);
  for (const char letter : message) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' && letter != '\t') {
      std::fprintf(stderr, "\\x%02x", code);
    } else {
      std::fputc(letter, stderr);
    }
  }
  std::fputc('\n', stderr);
}

void print_result(std::string_view text) { write_file("-", text); }

}  // namespace trainer
