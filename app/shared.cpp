#include "app/shared.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "engine/base/atomic_file.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/config/draft.h"
#include "engine/config/field.h"
#include "engine/config/words.h"

namespace trainer {
namespace {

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

}  // namespace

Config config_from(const Arguments& arguments) {
  const std::string path = arguments.text("CONFIG", arguments.text("--config"));
  if (has_word(".csv .tsv .parquet .jsonl .xlsx .gz .zst",
               lower_case(std::filesystem::path(path).extension().string()))) {
    fail(Fault::kUsage,
         "{0} is a table, not a config; trainer train {0} --label COL needs none, and trainer init drafts one", path);
  }
  Config config = read_config(path, {arguments.list("--set"), arguments.list("--unset")});
  if (arguments.has("CONFIG") && config.data.train.empty()) {
    fail(Fault::kUsage, "{}: data.train is missing; add train = \"FILE\" under [data]", path);
  }
  apply_device_flags(arguments, config.device);
  return config;
}

Config config_from_draft(const std::string& draft, const Arguments& arguments) {
  Config config = config_of_draft(draft, {arguments.list("--set"), arguments.list("--unset")});
  apply_device_flags(arguments, config.device);
  return config;
}

TableSpec table_from(const Arguments& arguments) {
  if (arguments.has("--query") && arguments.text("--query").empty())
    fail(Fault::kUsage, "--query is empty; give a SELECT");
  return {.paths = arguments.list("DATA"), .query = arguments.text("--query")};
}

std::string label_from(const Arguments& arguments) {
  const std::vector<std::string> given = arguments.list("--label");
  if (std::ranges::count(given, given.back()) != std::ssize(given)) {
    warn(Fault::kUsage, "only the last --label counts; for several labels, list them in a config's data.label");
  }
  return given.back();
}

std::optional<double> decimal_from(const Arguments& arguments, const std::string& flag) {
  std::optional<double> number;
  if (!arguments.has(flag)) return number;
  assign({flag, &number, "", {0}},
         {.kind = Value::Kind::kArgument, .text = arguments.text(flag), .name = flag, .origin = "command line"});
  return number;
}

std::vector<Flag> with_output_flags(std::vector<Flag> flags) {
  const std::vector<Flag> shared = {
      {"--output", Takes::kFile, "FILE", "Write here instead of to standard output, in the format that the name says",
       'o'},
      {.name = "--output-format",
       .takes = Takes::kText,
       .value_name = "NAME",
       .help = "What to write, whatever the output's name",
       .choices = {"csv", "csv.gz", "csv.zst", "jsonl", "jsonl.gz", "jsonl.zst", "parquet"}},
      {"--keep", Takes::kList, "COL,..", "Copy these columns to the output; '*' copies all"},
      {"--verbatim", Takes::kNothing, "", "Put no ' before text that a spreadsheet would run"},
  };
  flags.insert(std::ranges::find_if_not(flags, &Flag::positional), shared.begin(), shared.end());
  return flags;
}

PredictRequest table_request_from(const Arguments& arguments, const Config& config) {
  return {.table = table_from(arguments),
          .read = config.data.read,
          .columns = {.keep = arguments.list("--keep")},
          .output = arguments.text("--output", "-"),
          .output_format = arguments.text("--output-format"),
          .verbatim = arguments.has("--verbatim")};
}

DeviceOptions device_options_from(const Arguments& arguments) {
  DeviceOptions device;
  apply_device_flags(arguments, device);
  return device;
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
