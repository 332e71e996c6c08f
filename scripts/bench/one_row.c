/* Times one row at a time through libtrainer and through LightGBM's fast call. embedded.py builds and calls this. */
#include <stddef.h>
#include <stdint.h>
#include <time.h>

typedef int (*Ours)(void *model, const void *row, double *out);
typedef int (*Theirs)(void *config, const void *row, int64_t *count, double *out);

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Each returns the seconds for all rows, or -1 if a call failed. */
double time_ours(Ours predict, void *model, const char *rows, size_t row_bytes, size_t count, double *out) {
  const double start = seconds();
  for (size_t row = 0; row < count; ++row) {
    if (predict(model, rows + row * row_bytes, out + row) != 0) return -1;
  }
  return seconds() - start;
}

double time_theirs(Theirs predict, void *config, const char *rows, size_t row_bytes, size_t count, double *out) {
  int64_t written;
  const double start = seconds();
  for (size_t row = 0; row < count; ++row) {
    if (predict(config, rows + row * row_bytes, &written, out + row) != 0) return -1;
  }
  return seconds() - start;
}
