/* A user of libtrainer: trains from arrays, then scores rows of cells on several threads. Prints what it finds. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <trainer.h>

enum { ROWS = 300, THREADS = 4 };
static const char *const towns[] = {"Oslo", "Bern", NULL};
static double matrix[ROWS][2], wanted[ROWS], features[ROWS][2];
static trainer_model *model;

static void check(trainer_status status) {
  if (status == TRAINER_OK) return;
  printf("unexpected status %d: %s\n", status, trainer_last_error());
  exit(1);
}

static void expect_failure(trainer_status status) { printf("%d %s\n", status, trainer_last_error()); }

static void *score(void *wrong) {
  for (int row = 0; row < ROWS; ++row) {
    char x[32];
    double from_cells, from_features;
    const char *cells[] = {x, towns[row % 3]}, *bad[] = {"many", NULL};
    snprintf(x, sizeof x, "%.17g", matrix[row][0]);
    *(int *)wrong += trainer_predict_cells(model, bad, &from_cells) != TRAINER_BAD_DATA;
    check(trainer_predict_cells(model, cells, &from_cells));
    check(trainer_predict_features(model, features[row], &from_features));
    *(int *)wrong += from_cells != wanted[row] || from_features != wanted[row];
  }
  return NULL;
}

int main(void) {
  const char *town[ROWS];
  trainer_table *table;
  trainer_job *job;
  trainer_model *other;
  pthread_t threads[THREADS];
  int wrong[THREADS] = {0}, total = 0;
  for (int row = 0; row < ROWS; ++row) {
    town[row] = towns[row % 3];
    matrix[row][0] = row / 7.0;
    matrix[row][1] = row % 50 + 100 * (row % 3);
  }
  check(trainer_table_new("towns", &table));
  check(trainer_table_add_numbers(table, "x", &matrix[0][0], ROWS, 2));
  check(trainer_table_add_texts(table, "town", town, ROWS));
  check(trainer_table_add_numbers(table, "y", &matrix[0][1], ROWS, 2));
  expect_failure(trainer_table_add_texts(table, "short", town, 5));
  expect_failure(trainer_table_add_texts(table, "x", town, ROWS));

  check(trainer_job_new(&job));
  check(trainer_job_set(job, "data.label", "y"));
  check(trainer_job_set(job, "num_iterations", "10"));
  check(trainer_job_set(job, "backend", "cpu"));
  expect_failure(trainer_train(job, &model));
  check(trainer_job_add_table(job, "train", table));
  check(trainer_train(job, &model));
  check(trainer_model_save(model, "library.bin"));
  trainer_job_stop(job);
  expect_failure(trainer_train(job, &other));
  trainer_job_free(job);

  expect_failure(trainer_model_from_bytes("no model", 8, &other));
  expect_failure(trainer_predict(model, NULL, TRAINER_RESULTS, 1, wanted, ROWS));
  expect_failure(trainer_predict(model, table, TRAINER_RESULTS, 1, wanted, ROWS - 1));
  check(trainer_predict(model, table, TRAINER_RESULTS, 0, wanted, ROWS));
  check(trainer_predict(model, table, TRAINER_FEATURES, 0, &features[0][0], 2 * ROWS));
  for (int i = 0; i < THREADS; ++i) pthread_create(&threads[i], NULL, score, &wrong[i]);
  for (int i = 0; i < THREADS; ++i) {
    pthread_join(threads[i], NULL);
    total += wrong[i];
  }
  printf("%d wrong\n", total);
  trainer_table_free(table);
  trainer_model_free(model);
  return trainer_api_version() != TRAINER_API_VERSION;
}
