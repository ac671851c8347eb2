/* Builds an index, saves it, opens it and searches it. */
#include <math.h>
#include <nearmost.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 5000, DIMENSION = 32, K = 3 };

static void check(nearmost_status status) {
  if (status == NEARMOST_OK) return;
  fprintf(stderr, "%s: %s\n", nearmost_status_name(status), nearmost_error_message());
  exit(EXIT_FAILURE); /* NOLINT(concurrency-mt-unsafe) */
}

int main(void) {
  static float values[ROWS * DIMENSION];
  for (int i = 0; i < ROWS * DIMENSION; ++i) values[i] = (float)sin((double)i * i);

  const nearmost_vectors rows = {.values = values, .count = ROWS, .dimension = DIMENSION};
  nearmost_index* index;
  check(nearmost_index_build(&rows, NULL, NEARMOST_STRINGS("type=hnsw", "metric=cosine"), NULL,
                             &index));
  check(nearmost_index_save(index, "docs.index", NULL, NULL));
  nearmost_index_free(index);

  check(nearmost_index_open("docs.index", NULL, &index));
  const nearmost_vectors query = {
      .values = values + 42 * DIMENSION, .count = 1, .dimension = DIMENSION};
  int64_t ids[K];
  float distances[K];
  check(nearmost_index_search(index, &query, K, NEARMOST_STRINGS("recall=0.99"), NULL, NULL, ids,
                              distances, NULL));
  nearmost_index_free(index);

  for (int i = 0; i < K; ++i) printf("%lld %.3f\n", (long long)ids[i], distances[i]);
  return EXIT_SUCCESS;
}
