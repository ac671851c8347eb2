/* For test_emulated.py. Vectors are files of float32 rows. As sparse vectors, they keep the values
 * above 1.
 *
 *   crossing build dense|sparse ROWS INDEX OPTION...      prints the SIMD level
 *   crossing search dense|sparse QUERIES INDEX OPTION...  prints it, then each id and distance
 */
#include <nearmost.h>
#include <stdio.h>
#include <string.h>

enum { DIMENSION = 72, MOST_ROWS = 4096, K = 10 };

static nearmost_vectors read_vectors(FILE* file, bool as_sparse) {
  static float values[MOST_ROWS * DIMENSION];
  static uint32_t coordinates[MOST_ROWS * DIMENSION];
  static uint64_t offsets[MOST_ROWS + 1];
  const size_t count = fread(values, DIMENSION * sizeof(float), MOST_ROWS, file);
  if (!as_sparse) return (nearmost_vectors){values, count, DIMENSION, NULL, NULL};
  size_t kept = 0;
  for (size_t i = 0; i < count * DIMENSION; ++i) {
    coordinates[kept] = i % DIMENSION;
    values[kept] = values[i];
    if (values[i] > 1) ++kept;
    offsets[i / DIMENSION + 1] = kept;
  }
  return (nearmost_vectors){values, count, 0, offsets, coordinates};
}

static nearmost_status build(const nearmost_vectors* rows, const char* path,
                             nearmost_strings options, nearmost_index** index) {
  const nearmost_status status = nearmost_index_build(rows, NULL, options, NULL, index);
  return status != NEARMOST_OK ? status : nearmost_index_save(*index, path, NULL, NULL);
}

static nearmost_status search(const nearmost_vectors* queries, const char* path,
                              nearmost_strings options, nearmost_index** index) {
  static int64_t ids[MOST_ROWS * K];
  static float distances[MOST_ROWS * K];
  nearmost_status status = nearmost_index_open(path, NULL, index);
  if (status != NEARMOST_OK) return status;
  status = nearmost_index_search(*index, queries, K, options, NULL, NULL, ids, distances, NULL);
  for (size_t i = 0; i < queries->count * K; ++i) printf("%d %.9g\n", (int)ids[i], distances[i]);
  return status;
}

int main(int count, char** arguments) {
  FILE* file = count < 5 ? NULL : fopen(arguments[3], "rb");
  if (file == NULL) return 2;
  const nearmost_vectors vectors = read_vectors(file, strcmp(arguments[2], "sparse") == 0);
  fclose(file);

  nearmost_strings info = NULL;
  if (nearmost_library_info(&info) != NEARMOST_OK) return 1;
  puts(nearmost_strings_find(info, "simd_level"));
  nearmost_strings_free(info);

  nearmost_index* index = NULL;
  const nearmost_status status = (strcmp(arguments[1], "build") == 0 ? build : search)(
      &vectors, arguments[4], (nearmost_strings)arguments + 5, &index);
  if (status != NEARMOST_OK) fprintf(stderr, "%s\n", nearmost_error_message());
  nearmost_index_free(index);
  return status;
}
