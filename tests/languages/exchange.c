/* One step of test_languages.py, as two lines of UTF-8 on standard input: an action and a place.
 * Both an index and a collection hold the vectors [0] and [5], and are searched with [4]. */
#include <nearmost.h>
#include <stdio.h>
#include <string.h>

static const float kValues[] = {0, 5, 4};
static const nearmost_vectors kRows = {.values = kValues, .count = 2, .dimension = 1};
static const nearmost_vectors kQuery = {.values = kValues + 2, .count = 1, .dimension = 1};

static nearmost_status use_index(bool writes, const char* place) {
  nearmost_index* index = NULL;
  nearmost_strings options = NEARMOST_STRINGS("type=flat", "metric=l2");
  nearmost_status status = writes ? nearmost_index_build(&kRows, NULL, options, NULL, &index)
                                  : nearmost_index_open(place, NULL, &index);
  if (status != NEARMOST_OK) return status;
  int64_t id = -1;
  float distance = 0;
  status = writes
               ? nearmost_index_save(index, place, NULL, NULL)
               : nearmost_index_search(index, &kQuery, 1, NULL, NULL, NULL, &id, &distance, NULL);
  if (!writes) printf("%d", (int)id);
  nearmost_index_free(index);
  return status;
}

static nearmost_status write_collection(const char* place) {
  const int64_t keys[] = {0, 1};
  const nearmost_column columns[] = {
      {.name = "key", .type = NEARMOST_INT64, .values = keys},
      {.name = "v", .type = NEARMOST_DENSE, .values = kValues, .dimension = 1}};
  const nearmost_table documents = {2, 2, columns};
  nearmost_collection* collection = NULL;
  nearmost_status status = nearmost_collection_create(
      place, NEARMOST_STRINGS("key:int64", "v:dense,dimension=1,metric=l2"), NULL, &collection);
  if (status != NEARMOST_OK) return status;
  status = nearmost_collection_write(collection, NEARMOST_INSERT, &documents, NULL, NULL);
  if (status == NEARMOST_OK) status = nearmost_collection_flush(collection, NULL);
  nearmost_collection_free(collection);
  return status;
}

static nearmost_status read_collection(const char* place) {
  nearmost_collection* collection = NULL;
  nearmost_status status = nearmost_collection_open(place, NULL, NULL, &collection);
  if (status != NEARMOST_OK) return status;
  const nearmost_query query = {.field = "v", .vectors = &kQuery, .k = 1};
  nearmost_table* hits = NULL;
  status = nearmost_collection_query(collection, &query, NULL, NULL, &hits);
  if (status == NEARMOST_OK) printf("%d", (int)*(const int64_t*)hits->columns[0].values);
  nearmost_table_free(hits);
  nearmost_collection_free(collection);
  return status;
}

int main(void) {
  char action[32];
  char place[4096];
  if (!fgets(action, sizeof action, stdin) || !fgets(place, sizeof place, stdin)) return 2;
  const bool writes = strstr(action, "write") != NULL;
  const nearmost_status status = strstr(action, "index") != NULL ? use_index(writes, place)
                                 : writes                        ? write_collection(place)
                                                                 : read_collection(place);
  if (status == NEARMOST_OK) return 0;
  fputs(nearmost_error_message(), stderr);
  return 1;
}
