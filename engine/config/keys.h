// The one table of config keys: names, aliases, ranges and help. The reader, the writer, the JSON Schema and the
// reference page all come from it.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "engine/config/config.h"

namespace trainer {

using Monotone = std::vector<std::pair<std::string, int>>;
using Interactions = std::vector<std::vector<std::string>>;

struct ByteSize {
  std::uint64_t* bytes;
};

// Either "balanced" or a table of weights.
struct ClassWeights {
  TrainParams* params;
};

// Either one number or a list of quantiles.
struct Alphas {
  TrainParams* params;
};

// Either one column or a list.
struct Labels {
  DataOptions* data;
};

// A field of an enum whose values are in the order of Key::choices.
struct Mode {
  template <typename Enum>
  requires(std::is_enum_v<Enum> && sizeof(Enum) == 1) explicit Mode(Enum& field)
      : place(reinterpret_cast<unsigned char*>(&field)) {}

  unsigned char* place;
};

// Where a key's value goes. The alternative is the key's type.
using Field =
    std::variant<bool*, int*, std::int64_t*, double*, std::string*, std::optional<bool>*, std::optional<int>*,
                 std::optional<std::int64_t>*, std::optional<double>*, std::vector<int>*, std::vector<double>*,
                 std::vector<std::string>*, TableSpec*, std::vector<NamedTable>*, Monotone*, Interactions*,
                 TargetStatistics*, ByteSize, ClassWeights, Mode, ThresholdRule*, Alphas, Labels>;

struct Range {
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  double low = -kNoLimit;
  double high = kNoLimit;
  bool low_excluded = false;
  bool high_excluded = false;
};

enum class KeyRole : std::uint8_t {
  kPlain,
  kColumn,  // a whole number is a position
  kInputPath,
  kInputPattern,  // a path that may be a glob
  kOutputPath,    // resolved once output.dir is known
  kCommaList,     // text holds several items, as LightGBM allows
};

constexpr bool is_path(KeyRole role) {
  return role == KeyRole::kInputPath || role == KeyRole::kInputPattern || role == KeyRole::kOutputPath;
}

struct Key {
  std::string_view name;
  Field field;
  std::string_view help;
  Range range = {};
  std::string_view aliases = {};  // separated by spaces
  std::string_view choices = {};  // separated by spaces; "gbdt=gbrt" accepts the second word for the first
  KeyRole role = KeyRole::kPlain;
  bool shapes_model = true;  // of keys in [train]
};

struct Section {
  std::string_view name;
  std::string_view help;
  std::vector<Key> keys;

  [[nodiscard]] std::string heading() const;
  // By name or alias.
  [[nodiscard]] const Key* find(std::string_view key) const;
};

// The fields point into the argument.
Section data_section(DataOptions& data);
Section train_section(TrainParams& train);
Section decision_section(DecisionOptions& decision);
Section device_section(DeviceOptions& device);
Section output_section(OutputOptions& output);
Section gate_section(Gate& gate);
Section search_section(SearchOptions& search);
// [data], [train], [decision], [device] and [output].
std::vector<Section> plain_sections(Config& config);
// Every section, with fields that hold the defaults and must not be assigned to.
const std::vector<Section>& default_sections();
// One of those, or null.
const Section* find_section(std::string_view name);

}  // namespace trainer
