/* Makes a collection, writes documents by column, and runs a filtered query. */
#include <nearmost.h>
#include <stdio.h>

static nearmost_status write_books(nearmost_collection* books) {
  const char* keys[] = {"dawn", "noon", "dusk"};
  const int32_t years[] = {2019, 2021, 2024};
  const float embeddings[] = {1, 0, 0.8F, 0.6F, 0, 1};
  const nearmost_column columns[] = {
      {.name = "key", .type = NEARMOST_STRING, .values = (const void*)keys},
      {.name = "year", .type = NEARMOST_INT32, .values = years},
      {.name = "embedding", .type = NEARMOST_DENSE, .values = embeddings, .dimension = 2}};
  const nearmost_table documents = {.row_count = 3, .column_count = 3, .columns = columns};
  return nearmost_collection_write(books, NEARMOST_UPSERT, &documents, NULL, NULL);
}

static nearmost_status print_nearest(const nearmost_collection* books) {
  const float values[] = {1, 0};
  const nearmost_vectors vector = {.values = values, .count = 1, .dimension = 2};
  const nearmost_query query = {.field = "embedding", .vectors = &vector, .k = 10};
  const nearmost_selection recent = {.filter = "year >= 2020"};
  nearmost_table* hits;
  const nearmost_status status = nearmost_collection_query(books, &query, &recent, NULL, &hits);
  if (status != NEARMOST_OK) return status;

  const char* const* keys = (const char* const*)nearmost_table_find(hits, "key")->values;
  const float* distances = nearmost_table_find(hits, "$distance")->values;
  for (size_t i = 0; i < hits->row_count; ++i) printf("%s %.1f\n", keys[i], distances[i]);
  nearmost_table_free(hits);
  return NEARMOST_OK;
}

int main(void) {
  nearmost_strings fields =
      NEARMOST_STRINGS("year:int32,index", "embedding:dense,dimension=2,metric=cosine,index=hnsw");
  nearmost_collection* books = NULL;
  nearmost_status status = nearmost_collection_create("books", fields, NULL, &books);
  if (status == NEARMOST_OK) status = write_books(books);
  if (status == NEARMOST_OK) status = print_nearest(books);
  if (status == NEARMOST_OK) status = nearmost_collection_destroy(books);
  if (status != NEARMOST_OK) fprintf(stderr, "%s\n", nearmost_error_message());
  nearmost_collection_free(books);
  return status;
}
