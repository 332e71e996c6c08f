// The C interface: checks the pointers, gives each call a silent job of its own, and turns exceptions into statuses.
#include <exception>
#include <new>
#include <string>
#include <utility>

#pragma GCC visibility push(default)
#include "app/library/trainer.h"
#pragma GCC visibility pop

#include "engine/base/atomic_file.h"
#include "engine/base/context.h"
#include "engine/base/log.h"
#include "engine/base/parallel.h"
#include "engine/base/read_file.h"
#include "engine/base/text.h"
#include "engine/job/embedded/ready_model.h"
#include "engine/job/embedded/table_builder.h"
#include "engine/job/embedded/training.h"

// NOLINTBEGIN(readability-identifier-naming): C's names
struct trainer_table : trainer::TableBuilder {
  using TableBuilder::TableBuilder;
};

struct trainer_model : trainer::ReadyModel {
  using ReadyModel::ReadyModel;
};

struct trainer_job {
  trainer::EmbeddedJob request;
  trainer::JobContext stoppable;  // lends its stop request and its log to each run
  std::string metrics;
};
// NOLINTEND(readability-identifier-naming)

namespace trainer {
namespace {

thread_local std::string last_error;
thread_local std::string last_warnings;
thread_local std::string last_json;

trainer_status failed(trainer_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // short enough to need none
  }
  return status;
}

template <typename Work>
trainer_status guarded(const Work& work) noexcept {
  try {
    work();
    return TRAINER_OK;
  } catch (const Error& error) {
    return failed(static_cast<trainer_status>(error.fault()), error.what());
  } catch (const Stopped&) {
    return failed(TRAINER_STOPPED, "stopped by trainer_job_stop");
  } catch (const std::bad_alloc&) {
    return failed(TRAINER_FAILED, "out of memory");
  } catch (const std::exception& error) {
    return failed(TRAINER_FAILED, error.what());
  } catch (...) {
    return failed(TRAINER_FAILED, "an exception of an unknown type");
  }
}

// Its threads end with the call, so a process may fork between calls.
template <typename Work>
trainer_status in_own_job(const Work& work) noexcept {
  return guarded([&] {
    JobContext job;
    const JobScope scope(job);
    set_silent(true);
    work();
  });
}

void keep_warnings() {
  for (const std::string& line : warnings()) last_warnings += line + "\n";
}

template <typename T>
T* given(T* pointer, const char* name, bool needed = true) {
  if (pointer == nullptr && needed) fail(Fault::kUsage, "the argument {} is NULL", name);
  return pointer;
}

template <typename Handle, typename Make>
trainer_status make_handle(Handle** out, const Make& make) noexcept {
  return in_own_job([&] {
    *given(out, "for the new handle") = nullptr;
    *out = make();
  });
}

const std::vector<std::string>* names_of(const trainer_model* model, trainer_list list) {
  if (model == nullptr) return nullptr;
  if (list == TRAINER_COLUMN_NAMES) return &model->columns();
  if (list == TRAINER_FEATURE_NAMES) return &model->features();
  if (list == TRAINER_CLASS_NAMES) return &model->classes();
  return list == TRAINER_RESULT_NAMES ? &model->results() : nullptr;
}

bool is_answer(trainer_answer answer) { return static_cast<unsigned>(answer) <= TRAINER_FEATURES; }

}  // namespace
}  // namespace trainer

using namespace trainer;  // NOLINT(google-build-using-namespace)

int trainer_api_version() { return TRAINER_API_VERSION; }
const char* trainer_version() { return TRAINER_VERSION; }
const char* trainer_last_error() { return last_error.c_str(); }
const char* trainer_last_warnings() { return last_warnings.c_str(); }

trainer_status trainer_table_new(const char* name, trainer_table** table) {
  return make_handle(table, [&] { return new trainer_table(given(name, "name")); });
}

void trainer_table_free(trainer_table* table) { delete table; }

size_t trainer_table_rows(const trainer_table* table) { return table == nullptr ? 0 : table->row_count(); }

trainer_status trainer_table_add_arrow(trainer_table* table, ArrowArrayStream* stream) {
  return in_own_job([&] { given(table, "table")->add_arrow(*given(stream, "stream")); });
}

trainer_status trainer_table_add_numbers(trainer_table* table, const char* column, const double* values, size_t rows,
                                         size_t stride) {
  return guarded([&] {
    given(table, "table")->add_numbers(given(column, "column"), given(values, "values", rows > 0), rows, stride);
  });
}

trainer_status trainer_table_add_sparse(trainer_table* table, const char* column, const double* values,
                                        const uint32_t* filled_rows, size_t filled, size_t rows) {
  return guarded([&] {
    given(table, "table")
        ->add_sparse(given(column, "column"), {given(values, "values", filled > 0), filled},
                     {given(filled_rows, "filled_rows", filled > 0), filled}, rows);
  });
}

trainer_status trainer_table_add_texts(trainer_table* table, const char* column, const char* const* cells,
                                       size_t rows) {
  return guarded([&] {
    given(table, "table")->add_texts(given(column, "column"), {given(cells, "cells", rows > 0), rows});
  });
}

trainer_status trainer_model_load(const char* path, trainer_model** model) {
  return make_handle(model, [&] {
    const std::string name = given(path, "path");
    return new trainer_model(read_file(name), name);
  });
}

trainer_status trainer_model_from_bytes(const void* bytes, size_t size, trainer_model** model) {
  return make_handle(model, [&] {
    return new trainer_model({static_cast<const char*>(given(bytes, "bytes")), size}, "the model");
  });
}

void trainer_model_free(trainer_model* model) { delete model; }

trainer_status trainer_model_save(const trainer_model* model, const char* path) {
  return in_own_job([&] { write_file(given(path, "path"), given(model, "model")->bytes()); });
}

const void* trainer_model_bytes(const trainer_model* model, size_t* size) {
  if (size != nullptr) *size = model == nullptr ? 0 : model->bytes().size();
  return model == nullptr ? nullptr : model->bytes().data();
}

trainer_status trainer_model_json(const trainer_model* model, const char** json) {
  return in_own_job([&] {
    last_json = given(model, "model")->json();
    *given(json, "json") = last_json.c_str();
  });
}

size_t trainer_model_count(const trainer_model* model, trainer_list list) {
  const std::vector<std::string>* names = names_of(model, list);
  return names == nullptr ? 0 : names->size();
}

const char* trainer_model_name(const trainer_model* model, trainer_list list, size_t index) {
  const std::vector<std::string>* names = names_of(model, list);
  return names != nullptr && index < names->size() ? (*names)[index].c_str() : nullptr;
}

trainer_status trainer_model_find_class(const trainer_model* model, const char* label, size_t* index) {
  return guarded([&] {
    const auto found = given(model, "model")->find_class(given(label, "label"));
    if (!found)
      fail(Fault::kData, "{} is no class; the classes are {}", in_quotes(label), quoted_list(model->classes()));
    *given(index, "index") = *found;
  });
}

size_t trainer_model_width(const trainer_model* model, trainer_answer answer) {
  return model != nullptr && is_answer(answer) ? model->width(static_cast<Answer>(answer)) : 0;
}

trainer_status trainer_predict(const trainer_model* model, const trainer_table* table, trainer_answer answer,
                               int threads, double* out, size_t room) {
  last_warnings.clear();
  return in_own_job([&] {
    if (!is_answer(answer)) fail(Fault::kUsage, "{} is no trainer_answer", static_cast<int>(answer));
    const size_t size = trainer_model_width(given(model, "model"), answer) * given(table, "table")->row_count();
    if (room < size) fail(Fault::kUsage, "the answer has {} numbers, but there is room for {}", size, room);
    set_thread_count(std::min(threads, thread_count()));
    model->answer(table->spec(), static_cast<Answer>(answer), {given(out, "out", size > 0), size});
    keep_warnings();
  });
}

trainer_status trainer_predict_cells(const trainer_model* model, const char* const* cells, double* results) {
  return guarded([&] { given(model, "model")->predict_cells(given(cells, "cells"), given(results, "results")); });
}

trainer_status trainer_predict_features(const trainer_model* model, const double* features, double* results) {
  return guarded(
      [&] { given(model, "model")->predict_features(given(features, "features"), given(results, "results")); });
}

trainer_status trainer_job_new(trainer_job** job) {
  return make_handle(job, [] { return new trainer_job(); });
}

void trainer_job_free(trainer_job* job) { delete job; }

trainer_status trainer_job_set(trainer_job* job, const char* key, const char* value) {
  return guarded([&] {
    given(job, "job")->request.settings.push_back(fmt::format("{}={}", given(key, "key"), given(value, "value")));
  });
}

trainer_status trainer_job_add_table(trainer_job* job, const char* role, const trainer_table* table) {
  return guarded([&] {
    NamedTable named{given(role, "role"), given(table, "table")->spec()};
    given(job, "job")->request.tables.push_back(std::move(named));
  });
}

trainer_status trainer_train(trainer_job* job, trainer_model** model) {
  last_warnings.clear();
  std::string failure;
  const trainer_status status = guarded([&] {
    *given(model, "model") = nullptr;
    JobContext run(given(job, "job")->stoppable, 1);
    const JobScope scope(run);
    set_silent(true);
    clear_warnings();
    job->metrics.clear();
    throw_if_stopped();
    EmbeddedResult result = train_embedded(job->request);
    keep_warnings();
    job->metrics = std::move(result.metrics);
    failure = std::move(result.failure);
    if (failure.empty()) *model = new trainer_model(std::move(result.model), "the model");
  });
  return failure.empty() ? status : failed(TRAINER_GATE_FAILED, failure.c_str());
}

void trainer_job_stop(trainer_job* job) {
  if (job != nullptr) job->stoppable.stop.make("trainer_job_stop");
}

const char* trainer_job_metrics(const trainer_job* job) { return job == nullptr ? "" : job->metrics.c_str(); }
