#include <catch2/catch.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>
#include <random>

#include "engine/base/error.h"
#include "engine/compute/driver/context.h"
#include "engine/compute/driver/kernel_cache.h"
#include "engine/compute/graph.h"
#include "engine/compute/mirrored.h"
#include "tests/compute/require_device.h"
#include "tests/compute/shaders/params.h"
#include "tests/compute/test_shaders.h"

namespace trainer::compute {
namespace {

using Catch::Contains;
using Words = std::vector<u32>;

// Opens a device under one environment override.
Device open(const char* variable = "TRAINER_UNIFIED_MEMORY", const char* value = "0",
            const DeviceOptions& options = {}) {
  static std::once_flag added;
  std::call_once(added, [] { add_shaders(test_shaders()); });
  setenv(variable, value, 1);
  Device device(require_device(), options);
  unsetenv(variable);
  return device;
}

Words counting(std::size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

// Adds the step target = source * factor + addend.
void affine(const Device& device, Graph& graph, const Tensor<u32>& source, const Tensor<u32>& target, u32 factor,
            u32 addend) {
  const auto count = static_cast<u32>(source.size());
  graph.dispatch("affine", device.kernel({"test/affine", {64, factor}}),
                 MapParams{source.address(), target.address(), count, addend}, {(count + 63) / 64},
                 {.reads = {source}, .writes = {target}});
}

template <typename Action>
std::string device_error(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    CHECK(error.fault() == Fault::kDevice);
    return error.what();
  }
  return "no error";
}

TEST_CASE("transfers_keep_every_byte_with_and_without_staging") {
  const Device device = open("TRAINER_UNIFIED_MEMORY", GENERATE("0", "1"));
  // The last takes the staging ring round more than once, and ends in a partial slot.
  for (const std::size_t count : {0, 1, 1000, 9'000'001}) {
    const Words words = counting(count);
    CHECK((upload(device, words, "words").read() == words));
  }
}

TEST_CASE("slices_share_memory_and_touch_nothing_outside_themselves") {
  const Device device = open();
  const auto words = upload(device, counting(8), "words");
  words.slice(1, 2).fill(9);
  words.slice(5, 2).copy_from(words.prefix(2));
  words.slice(3, 2).write(Words{7});
  CHECK(words.read() == Words{0, 9, 9, 7, 4, 0, 9, 7});
  CHECK(words.slice(2, 1).address() == words.address() + 8);
  CHECK_THROWS_AS(words.slice(7, 2), std::out_of_range);

  const Tensor<u8> bytes(device, 5, "bytes");
  bytes.fill(0x03030303);
  CHECK(bytes.read() == std::vector<u8>(5, 3));
  CHECK_THROWS_AS(bytes.prefix(3).fill(0), std::logic_error);
}

TEST_CASE("barriers_stand_only_between_steps_that_conflict") {
  const Device device = open();
  const auto words = upload(device, counting(300), "words");
  const auto a = words.slice(0, 100);
  const auto b = words.slice(100, 100);
  const auto c = words.slice(200, 100);
  Graph graph(device);
  affine(device, graph, a, b, 2, 0);
  affine(device, graph, a, c, 3, 0);
  CHECK(graph.barrier_count() == 0);
  graph.fill("write after read", a, 5);
  CHECK(graph.barrier_count() == 1);
  graph.copy("read after write", a.prefix(1), b.prefix(1));
  CHECK(graph.barrier_count() == 2);
  graph.fill("write after write", b.prefix(2), 6);
  CHECK(graph.barrier_count() == 3);
  graph.submit();
  const Words result = words.read();
  CHECK(Words{result[99], result[100], result[199], result[299]} == Words{5, 6, 198, 297});
}

TEST_CASE("a_graph_replays_in_order_and_outlives_its_owner_in_flight") {
  const Device device = open();
  const auto words = upload(device, Words(65, 1), "words");
  {
    Graph graph(device);
    affine(device, graph, words, words, 2, 1);
    for (int i = 0; i < 9; ++i) graph.submit();
    graph.clear();
    affine(device, graph, words, words, 1, 7);
    graph.submit();
  }
  CHECK(words.read() == Words(65, 1023 + 7));
}

TEST_CASE("host_tensors_steer_an_indirect_dispatch_and_receive_its_result") {
  const Device device = open();
  const Tensor<u32> wanted(device, 3, "wanted", Placement::kHostWrites);
  const Tensor<u32> groups(device, 3, "groups");
  const Tensor<u32> result(device, 4, "result", Placement::kHostReads);
  Graph graph(device);
  affine(device, graph, wanted, groups, 1, 0);
  graph.fill("clear", result, 0);
  graph.dispatch_indirect("mark", device.kernel({"test/affine", {1, 1}}),
                          MapParams{result.address(), result.address(), 4, 1}, groups, {.writes = {result}});
  for (const u32 count : {3, 0, 2}) {
    std::ranges::copy(Words{count, 1, 1}, wanted.host().begin());
    const Ticket ticket = graph.submit();
    device.wait(ticket);
    CHECK(device.done(ticket));
    CHECK(std::reduce(result.host().begin(), result.host().end()) == count);
  }
}

TEST_CASE("wide_atomic_sums_carry_between_their_halves") {
  const Device device = open("TRAINER_VULKAN_BASELINE", GENERATE("0", "1"));
  std::mt19937_64 random(1);
  std::vector<i64> values(1000);
  for (i64& value : values) value = static_cast<i64>(random()) >> (12 + random() % 50);
  const auto source = upload(device, values, "values");
  const auto sum = upload(device, std::vector<i64>{-1, 42}, "sum");
  const bool fast = device.info().subgroup_operations && device.info().int64_atomics;
  Graph graph(device);
  graph.dispatch("sum", device.kernel({"test/sum", {}, fast ? "SUBGROUPS+INT64_ATOMICS" : ""}),
                 MapParams{source.address(), sum.address(), 1000, 0}, {16}, {.reads = {source}, .writes = {sum}});
  graph.submit();
  CHECK(sum.read() == std::vector<i64>{std::reduce(values.begin(), values.end(), i64{-1}), 42});
}

TEST_CASE("two_devices_mirror_their_own_rows_of_one_array") {
  const Mirrored<u32> first(open(), {.first = 0, .count = 2, .whole_count = 5}, 2, "words");
  const Mirrored<u32> second(open(), {.first = 2, .count = 3, .whole_count = 5}, 2, "words");
  Words whole = counting(10);
  first.sync_to_device(whole);
  second.sync_to_device(whole);
  CHECK(first.read() == Words{0, 1, 5, 6});
  CHECK(second.read() == Words{2, 3, 4, 7, 8, 9});
  first.plane(0).fill(11);
  second.plane(1).fill(12);
  second.sync_to_host(whole);
  CHECK(whole == Words{0, 1, 2, 3, 4, 5, 6, 12, 12, 12});
}

TEST_CASE("two_logical_devices_work_at_once_and_copy_to_each_other") {
  const Device first = open();
  const Device second = open();
  const auto triple = [](const Device& device) {
    auto words = upload(device, Words{1, 2}, "words");
    Graph graph(device);
    affine(device, graph, words, words, 3, 0);
    graph.submit();
    return words;
  };
  auto other = std::async(std::launch::async, triple, second);
  const auto here = triple(first);
  const auto there = other.get();
  there.slice(1, 1).copy_from(here.prefix(1));
  CHECK(there.read() == Words{3, 3});
  CHECK_THROWS_AS(Graph(first).fill("foreign", there, 0), std::logic_error);
}

TEST_CASE("the_pool_reuses_memory_without_overlap_and_within_its_limit") {
  constexpr std::size_t kLimit = 1 << 20;
  const Device device = open("TRAINER_UNIFIED_MEMORY", "0", {.memory_limit_bytes = kLimit});
  std::mt19937 random(2);
  std::vector<Tensor<u32>> live(12);
  for (int step = 0; step < 300; ++step) {
    const u32 slot = random() % live.size();
    if (!live[slot].empty()) REQUIRE((live[slot].read() == Words(live[slot].size(), slot)));
    live[slot] = Tensor<u32>(device, 1 + random() % 10'000, "words");
    live[slot].fill(slot);
  }
  live.clear();
  CHECK(device.memory().current_bytes == 0);
  const Buffer all(device, kLimit, "everything");
  CHECK(device.memory().current_bytes == kLimit);
  CHECK(device.memory().peak_bytes == kLimit);
  CHECK_THAT(
      device_error([&] { return Buffer(device, 2048, "histograms"); }),
      Contains("2.0 KiB are needed for histograms, but 1.0 MiB are in use, of the 1.0 MiB that device.memory_limit"));
}

TEST_CASE("rows_that_would_take_the_headroom_are_streamed_and_still_computed_on") {
  const Device device = open("TRAINER_UNIFIED_MEMORY", "0", {.memory_limit_bytes = 1 << 20});
  device.set_headroom(512 << 10);
  const Words words = counting(100 << 10);
  const auto kept = upload(device, words, "the bins", Placement::kRows);
  CHECK((!kept.streamed() && !device.memory().streamed && device.streaming_plan().empty()));
  {
    const auto streamed = upload(device, words, "scores", Placement::kRows);
    CHECK((streamed.streamed() && device.memory().streamed));
    CHECK_THAT(device.streaming_plan(), Contains("holds 400.0 KiB, of the 1.0 MiB that device.memory_limit allows; "
                                                 "streaming 400.0 KiB from host memory: 400.0 KiB for scores"));
    Graph graph(device);
    affine(device, graph, streamed, streamed, 1, 1);
    graph.submit();
    CHECK(streamed.read().back() == words.size());
  }
  CHECK(device.streaming_plan().empty());
  CHECK(device.memory().peak_bytes == kept.size_bytes());
}

TEST_CASE("faults_say_what_was_found_and_what_was_needed") {
  CHECK_THAT(device_error([] { return Device(99); }),
             Contains("no Vulkan device 99; this machine has device 0 (" + list_devices().devices.at(0).name));
  CHECK_THAT(device_error([] { return Buffer(open("TRAINER_MAX_ALLOCATION", "4096"), 5120, "bins"); }),
             Contains("5.0 KiB are needed for bins, but its largest allocation is 4.0 KiB"));
  CHECK_THAT(device_error([] { return Buffer(open("TRAINER_OUT_OF_MEMORY_AFTER", "0"), 1024, "bins"); }),
             Contains("1.0 KiB are needed for bins, but the driver is out of device memory"));
  const Buffer word(open("TRAINER_LOSE_DEVICE_AFTER", "1"), 4, "a word");
  word.fill(0);
  CHECK_THAT(device_error([&] { word.fill(0); }), Contains("the device was lost"));
}

TEST_CASE("the_profile_sums_steps_by_name") {
  const Device device = open("TRAINER_UNIFIED_MEMORY", "0", {.profile = true});
  const Tensor<u32> words(device, 100'000, "words");
  Graph graph(device);
  graph.fill("clear", words, 0);
  affine(device, graph, words, words, 1, 1);
  affine(device, graph, words, words, 1, 1);
  graph.submit();
  graph.submit();
  CHECK(device.measure_bandwidth() > 0);
  const auto profile = device.profile();
  REQUIRE(profile.size() == 2);
  CHECK((profile[0].name == "clear" && profile[0].runs == 2));
  CHECK((profile[1].name == "affine" && profile[1].runs == 4 && profile[1].seconds > 0));
}

TEST_CASE("a_damaged_kernel_cache_is_ignored") {
  std::string folder = std::filesystem::temp_directory_path() / "trainer-cache-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const Device device = open("TRAINER_CACHE_DIR", folder.c_str());
  const Gpu& gpu = device.context().gpu;
  CHECK(load_kernel_cache(gpu).empty());
  save_kernel_cache(gpu, "compiled\nkernels");
  CHECK(load_kernel_cache(gpu) == "compiled\nkernels");
  std::ofstream(std::filesystem::directory_iterator(folder)->path(), std::ios::app) << "!";
  CHECK(load_kernel_cache(gpu).empty());
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace trainer::compute
