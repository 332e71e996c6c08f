#include "engine/job/side_files.h"

#include <array>
#include <filesystem>

#include "engine/base/log.h"
#include "engine/read/table.h"

namespace trainer {
namespace {

struct SideFile {
  std::string_view ending;
  std::string Schema::*column;
  std::string_view remedy;
};

constexpr std::string_view kWeightRemedy = "put the weights in a column and name it in data.weight";
constexpr std::string_view kGroupRemedy =
    "give each row its query's id, as a qid or in the column that data.group names";
constexpr std::string_view kOffsetRemedy = "put the scores in a column and name it in data.init_score";
constexpr auto kSideFiles = std::to_array<SideFile>({{".weight", &Schema::weight, kWeightRemedy},
                                                     {".query", &Schema::group, kGroupRemedy},
                                                     {".group", &Schema::group, kGroupRemedy},
                                                     {".init", &Schema::init_score, kOffsetRemedy},
                                                     {".base_margin", &Schema::init_score, kOffsetRemedy},
                                                     {".position", nullptr, "position bias is not modelled"}});

}  // namespace

void warn_of_side_files(const TableSpec& table, const Schema& schema) {
  for (const std::string& path : files_behind({.paths = table.paths})) {
    for (const SideFile& side : kSideFiles) {
      const std::string name = path + std::string(side.ending);
      std::error_code absent;
      if ((side.column != nullptr && !(schema.*side.column).empty()) || !std::filesystem::exists(name, absent))
        continue;
      warn(Fault::kData, "{} is not read, as it would be by LightGBM or XGBoost; {}", name, side.remedy);
    }
  }
}

}  // namespace trainer
