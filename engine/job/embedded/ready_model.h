// A model that stays in the memory of a program that embeds the engine, and answers any number of threads at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/params/data_options.h"

namespace trainer {

// What is wanted of each row.
enum class Answer : std::uint8_t {
  kResults,        // engine/model/signature.h
  kRaw,            // [output]
  kContributions,  // [output][feature, then bias]
  kLeaves,         // [tree]
  kFeatures,       // as the trees see them
};

class ReadyModel {
 public:
  // From a model file's bytes. `name` is for messages.
  ReadyModel(std::string bytes, const std::string& name);
  ReadyModel(const ReadyModel&) = delete;
  ReadyModel& operator=(const ReadyModel&) = delete;
  ~ReadyModel();

  [[nodiscard]] const std::string& bytes() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] const std::vector<std::string>& columns() const;
  [[nodiscard]] const std::vector<std::string>& features() const;
  [[nodiscard]] const std::vector<std::string>& classes() const;
  [[nodiscard]] const std::vector<std::string>& results() const;
  // The class that a label stands for, however it is spelt.
  [[nodiscard]] std::optional<std::size_t> find_class(std::string_view label) const;
  // How many numbers a row gets.
  [[nodiscard]] std::size_t width(Answer answer) const;

  // Fills out[row][width] for a table of that many rows, on the threads of the caller's job.
  void answer(const TableSpec& table, Answer answer, std::span<double> out) const;

  // These two fill one row's results, on the calling thread alone and in no job.
  // A text for each of columns(); null is missing.
  void predict_cells(const char* const* cells, double* results) const;
  // A number for each of features(). No init_score is added.
  void predict_features(const double* features, double* results) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trainer
