#include <catch2/catch.hpp>

#include "engine/base/checksum.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/read_file.h"
#include "engine/columns/memory_part.h"
#include "engine/job/commands.h"
#include "tests/base/scratch_folder.h"

namespace trainer {

TEST_CASE("typed columns in memory give the model of their CSV file") {
  JobContext job;
  const JobScope scope(job);
  set_silent(true);
  const auto table = std::make_shared<MemoryTable>(MemoryTable{"the table",
                                                               {{"x", {.storage = Storage::kNumber}},
                                                                {"n", {.storage = Storage::kWhole}},
                                                                {"code", {.storage = Storage::kWhole}},
                                                                {"city", {.storage = Storage::kText}},
                                                                {"day", {.storage = Storage::kDay}},
                                                                {"at", {.storage = Storage::kTime}},
                                                                {"y", {.storage = Storage::kFlag}}}});
  const auto cells = [&](int column) -> CellBuffer& { return table->columns[column].cells; };
  std::string text = "x,n,code,city,day,at,y\n";
  for (i64 row = 0; row < 20000; ++row) {
    const bool gap = row % 13 == 0;
    const double x = static_cast<double>(row % 101) / 7;
    const std::string city = gap ? "" : fmt::format("Zürich {}", row % 5);
    const i64 day = 19000 + row % 400;
    const i64 time = 1'700'000'000 + row * 977;
    const bool label = (row % 101 + row % 5 * 20 + row % 7 * 9 + day % 7 * 5 + time / 3600 % 24) % 160 > 80;
    cells(0).numbers.push_back(gap ? NAN : x);
    cells(1).wholes.push_back(gap ? kMissingWhole : row % 17 - 8);
    cells(2).wholes.push_back(row % 7);
    cells(3).add_text(city);
    cells(4).wholes.push_back(day);
    cells(5).wholes.push_back(time);
    cells(6).wholes.push_back(label ? 1 : 0);
    text +=
        fmt::format("{},{},{},{},{},{},{}\n", gap ? "" : fmt::format("{}", x), gap ? "" : std::to_string(row % 17 - 8),
                    row % 7, city, day_text(day), time_text(time, 1), label);
  }
  const ScratchFolder folder;
  folder.write("t.csv", text);
  Config config =
      read_config("", {.set = {"data.train=" + folder.path() + "/t.csv", "data.label=y", "data.categorical=code",
                               "data.valid_fraction=0.2", "device.backend=cpu", "output.dir=" + folder.path(),
                               "train.num_iterations=5", "train.bin_construct_sample_cnt=5000"},
                       .unset = {}});
  const auto model_hash = [&] {
    train_model(config, {});
    return sha256_hex(read_file(folder.path() + "/model.bin"));
  };
  const std::string from_file = model_hash();
  config.data.train = {.memory = table};
  CHECK(model_hash() == from_file);
  cells(0).numbers.assign(20000, 1.5);
  CHECK(model_hash() != from_file);
}

}  // namespace trainer
