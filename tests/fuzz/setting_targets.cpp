// The parsers of what users type: configs, overrides, date patterns and the names of folders.
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/dates.h"
#include "engine/config/config.h"
#include "engine/read/files.h"
#include "tests/data/support.h"
#include "tests/fuzz/targets.h"

namespace trainer {
namespace {

std::string take_line(std::string_view& text) {
  const std::string line(text.substr(0, text.find('\n')));
  text.remove_prefix(min(text.size(), line.size() + 1));
  return line;
}

// The first line is a --set, and the rest the file.
void read_and_write_config(std::string_view bytes) {
  const std::string assignment = take_line(bytes);
  const std::string written = write_config(read_config(ScratchFile(bytes).path(), {{assignment}, {}}), "");
  // A path on the command line need not be text.
  if (!is_utf8(assignment)) return;
  try {
    expect(write_config(read_config(ScratchFile(written).path()), "") == written, "a config survives being written");
  } catch (const Error& error) {
    expect(false, std::string("a written config is sound, but ") + error.what());
  }
}

std::vector<std::string> config_seeds() {
  return {
      R"(data.ignore=id,"fee, EUR"
[data]
train = ["a.csv", 'b\c.csv']
valid = { june = { query = """FROM 'x'""" } }  # later
label = 3
[train]
objective = "binary"
metric = ["AUC", "recall@fpr=0.01"]
monotone_constraints = { a = 1 }
[decision]
threshold = { cost_fp = 1, cost_fn = 2e1 }
[device]
memory_limit = "1.5GiB"
[[gates]]
metric = "auc"
min = 0.5
)",
      "train.eta=.5\n\xef\xbb\xbf[train]\rmetric = 'ndcg@3'\r[search]\rnum_leaves = {min = 2, max = 9, log = true}\r"};
}

// A pattern, a zone and a cell, a line each.
void read_date_by_pattern(std::string_view bytes) {
  const std::string pattern = take_line(bytes);
  const std::string zone = take_line(bytes);
  const std::optional<double> instant = read_date(trim(take_line(bytes)), make_date_style(pattern, zone)).instant;
  if (!instant) fail(Fault::kData, "no date");
  expect(std::isfinite(*instant), "an instant is finite");
}

std::vector<std::string> date_seeds() {
  return {"%-d/%m/%Y %Hh%M:%S.%f %z\n\n5/03/2024 14h07:09.25 +0100", "%Y%m\n\n202403",
          "dmy\n\nFebruary 29th, 2024 1:05:30 PM CET"};
}

// Below a file there is nothing to list, so only the names are read.
void read_partitions(std::string_view bytes) {
  for (const TableFile& file : list_files({"/dev/null/first", "/dev/null/" + std::string(bytes)})) {
    for (const Partition& folder : file.partitions) {
      expect(!folder.key.empty() && is_utf8(folder.key) && is_utf8(folder.value), "a folder gives a name and text");
    }
  }
}

std::vector<std::string> partition_seeds() {
  return {"year=2024/city=K%C3%B6ln%2F1/a=__HIVE_DEFAULT_PARTITION__/p.csv"};
}

}  // namespace

std::vector<FuzzTarget> setting_targets() {
  return {{"config", read_and_write_config, config_seeds},
          {"date_pattern", read_date_by_pattern, date_seeds},
          {"partitions", read_partitions, partition_seeds}};
}

}  // namespace trainer
