#include "engine/dataset/binned/dataset_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/base/atomic_file.h"
#include "engine/base/block_checksum.h"
#include "engine/base/bytes.h"
#include "engine/base/file.h"
#include "engine/base/log.h"
#include "engine/base/sections.h"
#include "engine/columns/limits.h"
#include "engine/dataset/binned/agreement.h"
#include "engine/dataset/binned/soundness.h"
#include "engine/dataset/bins/bundles.h"

namespace trainer {
namespace {

constexpr std::size_t kAlignment = 64;

std::size_t padding_after(std::size_t offset) { return -offset % kAlignment; }

// In the order of the file.
template <typename AnyTable, typename Visit>
void for_each_array(AnyTable& table, const Visit& visit) {
  auto& data = table.data;
  const auto visit_all = [&](auto&... arrays) { (visit(arrays), ...); };
  visit_all(data.bins, data.sparse_starts, data.sparse_cells, data.labels, data.weights, data.init_scores,
            data.group_starts, data.row_numbers, table.times, table.file_rows);
  for (auto& slice : table.slices) visit(slice.value_of_row);
}

// Writes a block at a time, and ends the file with the block_checksum of what it wrote.
class SealedWriter {
 public:
  explicit SealedWriter(const std::string& path) : file_(path) {}

  void put(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kChecksumBlockBytes - block_.size());
      block_.append(part);
      bytes.remove_prefix(part.size());
      if (block_.size() == kChecksumBlockBytes) flush();
    }
  }

  template <typename T>
  void put_array(const SharedArray<T>& values) {
    put(bytes_of(std::array<u64, 1>{values.size()}));
    put(std::string(padding_after(block_.size()), '\0'));
    put(bytes_of(values));
  }

  void commit() {
    if (!block_.empty()) flush();
    file_.write(bytes_of(std::array{checksum(bytes_of(sums_))}));
    file_.commit();
  }

 private:
  void flush() {
    sums_.push_back(checksum(block_));
    file_.write(block_);
    block_.clear();
  }

  AtomicFile file_;
  std::string block_;
  std::vector<u64> sums_;
};

// A layout is stored as the choices that make_layout builds it from.
void write_layout(ByteWriter& writer, const Layout& layout) {
  for (const FeatureLayout& feature : layout.features) writer.put(feature.default_bin);
  const std::vector<Bundle> bundles = bundles_of(layout);
  writer.put_count(bundles.size());
  for (const Bundle& bundle : bundles) writer.put_array(bundle);
}

Layout read_layout(ByteReader& reader, const Schema& schema) {
  std::vector<FeatureLayout> shapes;
  for (const Feature& feature : schema.features) {
    const FeatureLayout shape = shapes.emplace_back(shape_of(feature, reader.get<u32>()));
    reader.require(
        shape.default_bin < shape.bin_count && shape.bin_count <= (feature.categorical() ? kMaxCategoryBins : kMaxBins),
        "a feature's bins");
  }
  std::vector<Bundle> bundles(reader.get_count(sizeof(u64)));
  std::vector<bool> placed(shapes.size());
  for (Bundle& bundle : bundles) {
    bundle = reader.get_array<u32>();
    std::size_t cell_count = 0;
    for (const u32 feature : bundle) {
      reader.require(feature < shapes.size() && !placed[feature] && shapes[feature].bin_count > 1, "bundles");
      placed[feature] = true;
      cell_count += shapes[feature].bin_count - 1;
    }
    reader.require(
        !bundle.empty() && std::ranges::is_sorted(bundle) && (bundle.size() == 1 || cell_count <= kColumnCells),
        "bundles");
  }
  return make_layout(std::move(shapes), bundles);
}

void write_table(SealedWriter& file, const NamedSet& table, bool shares_layout) {
  ByteWriter writer;
  writer.put_flag(shares_layout);
  if (!shares_layout) write_layout(writer, *table.data.layout);
  writer.put_count(table.slices.size());
  for (const Slice& slice : table.slices) {
    writer.put_text(slice.column);
    writer.put_texts(slice.values);
  }
  file.put(writer.bytes());
  for_each_array(table, [&](const auto& values) { file.put_array(values); });
}

// `reader` reads `body`.
NamedSet read_table(ByteReader& reader, const SharedArray<char>& body, const DatasetFile& file) {
  NamedSet table;
  table.data.layout =
      reader.get_flag() ? file.train.data.layout : std::make_shared<Layout>(read_layout(reader, file.schema));
  reader.require(table.data.layout != nullptr, "the layout");
  table.slices.resize(reader.get_count(2 * sizeof(u64)));
  for (Slice& slice : table.slices) {
    slice.column = reader.get_text();
    slice.values = reader.get_texts();
  }
  const auto owner = std::make_shared<SharedArray<char>>(body);
  for_each_array(table, [&]<typename T>(SharedArray<T>& values) {
    const std::size_t count = reader.get_count(sizeof(T));
    reader.get_raw(padding_after(body.size() - reader.bytes_left()));
    values = {{reinterpret_cast<const T*>(reader.get_raw(count * sizeof(T)).data()), count}, owner};
  });
  table.data.row_count = table.data.labels.size();
  check_shape(reader, table);
  return table;
}

// The training rows' and then the held-out rows'.
void write_side_scores(ByteWriter& writer, const JobSets& loaded, bool holds_out) {
  writer.put_count(loaded.train.side_scores.size());
  for (const auto& [key, scores] : loaded.train.side_scores) {
    writer.put(key);
    writer.put_array(scores);
    writer.put_array(holds_out ? loaded.others.front().side_scores.at(key) : SharedArray<double>());
  }
}

void read_side_scores(ByteReader& reader, std::array<SideScores, 2>& tables) {
  for (std::size_t left = reader.get_count(3 * sizeof(u64)); left > 0; --left) {
    const auto key = reader.get<u64>();
    for (SideScores& table : tables) table[key] = SharedArray<double>(reader.get_array<double>());
  }
}

NamedSet with_side_scores(NamedSet table, SideScores stored, const ByteReader& reader) {
  for (const auto& [key, scores] : stored) {
    reader.require(table.data.row_count > 0 && scores.size() % table.data.row_count == 0 &&
                       std::ranges::all_of(scores, [](double score) { return std::isfinite(score); }),
                   "an earlier model's scores");
  }
  table.side_scores = std::move(stored);
  return table;
}

u64 checksum_together(std::string_view bytes, const Division& division) {
  const auto [first, end] = division.own_part((bytes.size() + kChecksumBlockBytes - 1) / kChecksumBlockBytes);
  const std::string_view own =
      bytes.substr(min(bytes.size(), first * kChecksumBlockBytes), (end - first) * kChecksumBlockBytes);
  return checksum(bytes_of(division.team->concatenate(block_sums(own))));
}

void write_dataset_file(const std::string& path, const LoadRequest& request, const JobSets& loaded) {
  const bool holds_out = request.data.valid_fraction > 0;
  ByteWriter writer;
  writer.put_raw(kDatasetMagic);
  writer.put(kDatasetVersion);
  const std::vector<BinSetting> settings = bin_settings(request, loaded.train.data.row_count);
  writer.put_count(settings.size());
  for (const BinSetting& setting : settings) {
    writer.put_text(setting.key);
    writer.put_text(setting.value);
  }
  write_schema(writer, loaded.schema);
  SectionWriter sections;
  if (!loaded.train.side_scores.empty()) write_side_scores(sections.add("earlier_scores"), loaded, holds_out);
  sections.write(writer);
  writer.put_flag(holds_out);

  SealedWriter file(path);
  file.put(writer.bytes());
  write_table(file, loaded.train, false);
  if (holds_out)
    write_table(file, loaded.others.front(), loaded.others.front().data.layout == loaded.train.data.layout);
  file.commit();
}

// The output's folder has room for the bins, whereas the usual temporary folder is often in memory.
std::string scratch_folder_for(const std::string& path) {
  if (has_no_folder(path)) return temporary_folder();
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

}  // namespace

Schema make_dataset_file(LoadRequest request, const std::string& path) {
  if (!request.binned_path.empty()) {
    fail(Fault::kUsage, "{} is binned already; set data.train to the table it was made from", request.binned_path);
  }
  if (!request.data.more_labels.empty())
    fail(Fault::kUsage, "a binned dataset holds one label, and data.label lists several");
  request.scratch_folder = scratch_folder_for(path);
  const JobSets loaded = load_data(request);
  write_dataset_file(path, request, loaded);
  info("wrote {} with {} training rows and {} features", path, loaded.train.data.row_count,
       loaded.schema.features.size());
  return loaded.schema;
}

bool is_dataset_file(const std::string& path) {
  // Opening a pipe would take its bytes from the real reader.
  struct stat status {};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const File file(path);
  std::string start(min(kDatasetMagic.size(), file.size_bytes()), '\0');
  file.read_at(0, start);
  return start == kDatasetMagic;
}

DatasetFile parse_dataset_file(const SharedArray<char>& bytes, const std::string& name, const Division& division) {
  const SharedArray<char> body = bytes.slice(0, bytes.size() - min(bytes.size(), sizeof(u64)));
  ByteReader reader(bytes_of(body), name);
  reader.require(reader.get_raw(kDatasetMagic.size()) == kDatasetMagic, "it is not a binned dataset");
  const u32 version = reader.get<u32>();
  if (version == 0 || version > kDatasetVersion) {
    fail(Fault::kData, "{} has format version {}, but this program reads up to {}; run `trainer bin` again", name,
         version, kDatasetVersion);
  }
  const std::string_view seal = bytes_of(bytes).substr(body.size());
  division.require_same(seal, "the binned dataset");
  reader.require(ByteReader(seal, name).get<u64>() == checksum_together(bytes_of(body), division),
                 "its checksum does not match");

  DatasetFile file;
  file.settings.resize(reader.get_count(2 * sizeof(u64)));
  for (BinSetting& setting : file.settings) {
    setting.key = reader.get_text();
    setting.value = reader.get_text();
  }
  file.schema = version == 1 ? read_schema_core(reader) : read_schema(reader);
  reader.require(
      !file.schema.features.empty() && !file.schema.label.empty() && file.schema.classes.size() <= kMaxClasses,
      "the schema");
  std::array<SideScores, 2> scores;
  if (version > 1)
    read_sections(reader, {{"earlier_scores", [&](ByteReader& part) { read_side_scores(part, scores); }}});
  const bool holds_out = reader.get_flag();
  file.train = own_rows(division, with_side_scores(read_table(reader, body, file), scores[0], reader));
  check_rows(reader, file.schema, file.train);
  if (holds_out) file.held_out = with_side_scores(read_table(reader, body, file), scores[1], reader);
  reader.require(reader.bytes_left() == 0, "it goes on after its end");
  if (!division.team->leads()) file.held_out = {};
  if (file.held_out.data.row_count > 0) check_rows(reader, file.schema, file.held_out);
  return file;
}

DatasetFile map_dataset_file(const std::string& path, const LoadRequest& request) {
  const auto mapped = std::make_shared<const MappedFile>(path);
  DatasetFile file = parse_dataset_file(mapped->bytes(), path, request.division);
  file.mapped = mapped;
  info("{}: binned dataset", path);
  check_agreement(file, request, path);
  return file;
}

}  // namespace trainer
