/* libtrainer: trains gradient-boosted trees, and predicts with them, inside your program. Link with -ltrainer.
 *
 * Errors    A function that can fail returns a trainer_status, and trainer_last_error() then says why. Nothing is
 *           printed, no signal handler is installed, and no exception or exit leaves the library.
 * Memory    Whatever is passed in is copied. Each handle has a function that frees it, which also takes NULL.
 * Threads   Calls may run on any number of threads. A handle that is passed as const may be shared among them.
 * Text      It is UTF-8, and ends in NUL.
 */
#ifndef TRAINER_H
#define TRAINER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It rises with each addition. A change that would break a caller gives the library a new soname instead. */
#define TRAINER_API_VERSION 1

int trainer_api_version(void);
/* The release, such as "0.1.0". */
const char* trainer_version(void);

/* The first six are the program's exit codes. */
typedef enum trainer_status {
  TRAINER_OK = 0,
  TRAINER_FAILED = 1, /* no memory, or a file that cannot be written */
  TRAINER_BAD_USAGE = 2,
  TRAINER_BAD_DATA = 3,
  TRAINER_BAD_DEVICE = 4,
  TRAINER_GATE_FAILED = 5,
  TRAINER_STOPPED = 6
} trainer_status;

/* Of the calling thread's last call that failed. It lasts until another of its calls does. */
const char* trainer_last_error(void);
/* Of the calling thread's last trainer_train or trainer_predict, one a line. They last until its next one. */
const char* trainer_last_warnings(void);

/* ---- Tables: named columns of equal length ---- */

typedef struct trainer_table trainer_table;
struct ArrowArrayStream;

/* `name` is for messages. */
trainer_status trainer_table_new(const char* name, trainer_table** table);
void trainer_table_free(trainer_table* table);
size_t trainer_table_rows(const trainer_table* table);

/* Adds every column of the stream, and releases it, also on failure. */
trainer_status trainer_table_add_arrow(trainer_table* table, struct ArrowArrayStream* stream);
/* Row r is values[r * stride], so a column of a matrix needs no copy. NaN is missing. */
trainer_status trainer_table_add_numbers(trainer_table* table, const char* column, const double* values, size_t rows,
                                         size_t stride);
/* Row filled_rows[i] is values[i], for i below `filled`, and the others are 0. Those row numbers ascend. */
trainer_status trainer_table_add_sparse(trainer_table* table, const char* column, const double* values,
                                        const uint32_t* filled_rows, size_t filled, size_t rows);
/* Categories, free text or dates. NULL is missing. */
trainer_status trainer_table_add_texts(trainer_table* table, const char* column, const char* const* cells, size_t rows);

/* ---- Models ---- */

typedef struct trainer_model trainer_model;

trainer_status trainer_model_load(const char* path, trainer_model** model);
trainer_status trainer_model_from_bytes(const void* bytes, size_t size, trainer_model** model);
void trainer_model_free(trainer_model* model);

/* Leaves the earlier file in place if it fails. */
trainer_status trainer_model_save(const trainer_model* model, const char* path);
/* The model file's bytes. They last as long as the model. */
const void* trainer_model_bytes(const trainer_model* model, size_t* size);
/* What `trainer inspect --json` prints. It lasts until the calling thread asks for another. */
trainer_status trainer_model_json(const trainer_model* model, const char** json);

typedef enum trainer_list {
  TRAINER_COLUMN_NAMES = 0,  /* the raw columns that a prediction reads */
  TRAINER_FEATURE_NAMES = 1, /* what the trees see of them */
  TRAINER_CLASS_NAMES = 2,   /* none for a numeric label; of two, the second is the positive one */
  TRAINER_RESULT_NAMES = 3   /* such as "prediction" and "decision", or "p_CLASS" for each class */
} trainer_list;

size_t trainer_model_count(const trainer_model* model, trainer_list list);
/* NULL past the end. It lasts as long as the model. */
const char* trainer_model_name(const trainer_model* model, trainer_list list, size_t index);
/* The index of the class that `label` stands for, so that "1.0" finds "1" and "True" finds "true". */
trainer_status trainer_model_find_class(const trainer_model* model, const char* label, size_t* index);

/* ---- Predicting, on the CPU ---- */

typedef enum trainer_answer {
  TRAINER_RESULTS = 0,       /* one for each of TRAINER_RESULT_NAMES; a decision is 1 for the positive class */
  TRAINER_RAW_SCORES = 1,    /* one for each output, before the sigmoid, softmax or exp */
  TRAINER_CONTRIBUTIONS = 2, /* for each output: one for each feature, then the bias (TreeSHAP) */
  TRAINER_LEAVES = 3,        /* the row's leaf in each tree */
  TRAINER_FEATURES = 4       /* NaN is a missing number; categories count from 1, and 0 is missing or unseen */
} trainer_answer;

/* How many numbers that answer has for one row. */
size_t trainer_model_width(const trainer_model* model, trainer_answer answer);

/* Fills out[row * width + i], where `out` has room for `room` numbers. Columns bind by name, and others are ignored.
 * 0 threads stands for all the cores. */
trainer_status trainer_predict(const trainer_model* model, const trainer_table* table, trainer_answer answer,
                               int threads, double* out, size_t room);

/* These fill one row's TRAINER_RESULTS, on the calling thread. The first call prepares the model for them. */

/* From a cell for each of TRAINER_COLUMN_NAMES, spelt as in a CSV file. NULL is missing. */
trainer_status trainer_predict_cells(const trainer_model* model, const char* const* cells, double* results);
/* From the row's TRAINER_FEATURES, which is faster still. No init_score is added. */
trainer_status trainer_predict_features(const trainer_model* model, const double* features, double* results);

/* ---- Training ---- */

typedef struct trainer_job trainer_job;

trainer_status trainer_job_new(trainer_job** job);
void trainer_job_free(trainer_job* job);

/* Sets a key of the config as `--set` does: ("data.label", "price"), or without the section ("num_leaves", "63").
 * Keys are checked by trainer_train. No file is written unless a key of [output] names it. */
trainer_status trainer_job_set(trainer_job* job, const char* key, const char* value);
/* `role` is "train", "valid", "test", "valid.NAME" or "test.NAME". The job keeps the columns, so the table may be
 * freed. */
trainer_status trainer_job_add_table(trainer_job* job, const char* role, const trainer_table* table);

/* Gives no model unless it returns TRAINER_OK. */
trainer_status trainer_train(trainer_job* job, trainer_model** model);
/* Makes trainer_train end with TRAINER_STOPPED after its current round, and every later one on this job too. It is safe
 * from any thread, and from a signal handler. */
void trainer_job_stop(trainer_job* job);
/* What metrics.json would hold, once trainer_train has finished or failed a gate; else "". It lasts until the job is
 * trained again or freed. */
const char* trainer_job_metrics(const trainer_job* job);

#ifdef __cplusplus
}
#endif

#endif
