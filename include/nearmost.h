/* The C interface, for C99 and later. The C++ one is <nearmost/nearmost.h>.
 *
 * - A function that can fail returns a status. It writes its results only if it succeeds.
 * - Text and paths are UTF-8, whatever the locale. Inputs are borrowed only during the call.
 * - `options`, `context`, `filter` and `selection` may be NULL, for the defaults.
 * - What a function hands out goes back through the matching _free, which takes NULL too. No other
 *   call may be using it by then.
 */
#ifndef NEARMOST_H
#define NEARMOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Errors */

typedef int32_t nearmost_status;
enum {
  NEARMOST_OK = 0,
  NEARMOST_NOT_FOUND = 1,
  NEARMOST_ALREADY_EXISTS = 2,
  NEARMOST_INVALID_ARGUMENT = 3,
  NEARMOST_PERMISSION_DENIED = 4,
  NEARMOST_FAILED_PRECONDITION = 5,
  NEARMOST_RESOURCE_EXHAUSTED = 6,
  NEARMOST_UNAVAILABLE = 7,
  NEARMOST_NOT_SUPPORTED = 8,
  NEARMOST_DATA_LOSS = 9,
  NEARMOST_CANCELLED = 10,
  NEARMOST_INTERNAL = 11
};

/* Such as "not_found". */
const char* nearmost_status_name(nearmost_status status);
/* Why this thread's last failing call failed. It lasts until the thread's next call. */
const char* nearmost_error_message(void);
/* For a callback: `return nearmost_fail(...)` ends the call with this status and message. */
nearmost_status nearmost_fail(nearmost_status status, const char* message);

/* Common types */

/* A list that ends with NULL. Options are such a list, each of them "name=value". */
typedef const char* const* nearmost_strings;
#define NEARMOST_STRINGS(...) ((const char* const[]){__VA_ARGS__, NULL})

/* The value of `name` in a list of "name=value", or NULL. */
const char* nearmost_strings_find(nearmost_strings strings, const char* name);
void nearmost_strings_free(nearmost_strings strings);

/* The version, simd_level and default_threads, as "name=value". */
nearmost_status nearmost_library_info(nearmost_strings* info);

/* How one call may use the machine. No setting here changes a result. */
typedef struct nearmost_context {
  /* The most threads to use, the caller's included; 0 means one for each CPU. */
  size_t threads;
  /* Called on the calling thread about 20 times a second. Return NEARMOST_CANCELLED to stop. */
  nearmost_status (*progress)(void* user, const char* stage, uint64_t done, uint64_t total);
  void* user;
} nearmost_context;

/* Dense vectors are `count` rows of `dimension` values. Sparse ones have dimension 0, and row i is
 * the coordinates and values from offsets[i] up to offsets[i + 1]. */
typedef struct nearmost_vectors {
  const float* values;
  size_t count;
  size_t dimension;
  const uint64_t* offsets;
  const uint32_t* coordinates;
} nearmost_vectors;

/* What a column's `values` holds. */
typedef int32_t nearmost_type;
enum {
  NEARMOST_BOOL = 0, /* uint8_t */
  NEARMOST_INT32 = 1,
  NEARMOST_INT64 = 2,
  NEARMOST_UINT32 = 3,
  NEARMOST_UINT64 = 4,
  NEARMOST_FLOAT = 5,
  NEARMOST_DOUBLE = 6,
  NEARMOST_STRING = 7,    /* const char* */
  NEARMOST_BINARY = 8,    /* const char* */
  NEARMOST_TIMESTAMP = 9, /* int64_t microseconds since 1970, in UTC */
  NEARMOST_DENSE = 10,    /* float */
  NEARMOST_SPARSE = 11    /* float */
};

enum {
  NEARMOST_PRESENT = 0,
  NEARMOST_NULL = 1,
  NEARMOST_ABSENT = 2 /* the row leaves the field out, so an update keeps what it held */
};

/* One value a row, or `dimension` of them for dense vectors. A number's type need not be its
 * field's, if the value fits. */
typedef struct nearmost_column {
  const char* name;
  nearmost_type type;
  const void* values;
  size_t dimension;
  /* With these, row i is the values from offsets[i] up to offsets[i + 1]: an array or a vector.
   * Sparse vectors need them, and a coordinate for each value. */
  const uint64_t* offsets;
  const uint32_t* coordinates;
  /* The bytes in each string or binary value. Without these, a value ends at its first NUL. */
  const uint64_t* lengths;
  /* NEARMOST_PRESENT and so on for each row, or NULL if all are present. Without offsets, a row
   * that is not present still has its place in `values`. */
  const uint8_t* states;
} nearmost_column;

/* In a table that the library hands out, texts have both a length and a closing NUL. */
typedef struct nearmost_table {
  size_t row_count;
  size_t column_count;
  const nearmost_column* columns;
} nearmost_table;

/* The column of that name, or NULL. */
const nearmost_column* nearmost_table_find(const nearmost_table* table, const char* name);
void nearmost_table_free(nearmost_table* table);

/* Reading and writing through callbacks */

typedef struct nearmost_range {
  uint64_t offset;
  size_t size;
  void* buffer;
} nearmost_range;

/* An unchanging sequence of bytes. */
typedef struct nearmost_reader {
  /* Fills every buffer completely, or fails. Several threads may call it at once. */
  nearmost_status (*read)(void* user, const nearmost_range* ranges, size_t count);
  void* user;
  uint64_t size;     /* 0 if unknown */
  size_t max_ranges; /* in one call; 0 for no limit */
  /* If not NULL, called once when the index is freed or fails to open. */
  void (*release)(void* user);
} nearmost_reader;

/* Takes a file's bytes in order, on the calling thread. */
typedef struct nearmost_sink {
  nearmost_status (*write)(void* user, const void* bytes, size_t size);
  void* user;
} nearmost_sink;

/* Filters: the ids that a search may return. One serves any index, from any thread. */

typedef struct nearmost_filter nearmost_filter;

nearmost_status nearmost_filter_of_ids(const int64_t* ids, size_t count, nearmost_filter** filter);
/* The portable 64-bit Roaring serialisation. */
nearmost_status nearmost_filter_of_roaring(const void* bytes, size_t size,
                                           nearmost_filter** filter);
/* Several threads may call `allows` at once, for as long as the filter is used. */
nearmost_status nearmost_filter_of_predicate(bool (*allows)(void* user, int64_t id), void* user,
                                             nearmost_filter** filter);
void nearmost_filter_free(nearmost_filter* filter);

/* Indexes. Any number of threads may call one at once. `ids` has one id a row, or is NULL to number
 * the rows. A `location` is a path or a URL, and a URL takes options such as "remote.endpoint". */

typedef struct nearmost_index nearmost_index;

/* What one query cost. Its two names are constants. */
typedef struct nearmost_stats {
  const char* plan;
  const char* calibration;
  uint64_t width;
  uint64_t rows_scanned;
  uint64_t rows_scored;
  uint64_t bytes_read;
  uint64_t read_requests;
  uint64_t read_rounds;
} nearmost_stats;

/* The most that k may be. */
#define NEARMOST_MOST_RESULTS 100000

nearmost_status nearmost_index_build(const nearmost_vectors* vectors, const int64_t* ids,
                                     nearmost_strings options, const nearmost_context* context,
                                     nearmost_index** index);
nearmost_status nearmost_index_open(const char* location, nearmost_strings options,
                                    nearmost_index** index);
/* Uses the bytes in place, so they must outlive the index. */
nearmost_status nearmost_index_open_memory(const void* bytes, size_t size, nearmost_strings options,
                                           nearmost_index** index);
nearmost_status nearmost_index_open_reader(const nearmost_reader* reader, nearmost_strings options,
                                           nearmost_index** index);
void nearmost_index_free(nearmost_index* index);

/* The type, metric, dimension, count and resolved options, as "name=value". */
nearmost_status nearmost_index_info(const nearmost_index* index, nearmost_strings* info);

/* Fills k ids and distances for each query, best first, and pads them with -1 and FLT_MAX. `stats`
 * has room for one a query, or is NULL. A failure may leave them partly filled. */
nearmost_status nearmost_index_search(const nearmost_index* index, const nearmost_vectors* queries,
                                      int64_t k, nearmost_strings options,
                                      const nearmost_filter* filter,
                                      const nearmost_context* context, int64_t* ids,
                                      float* distances, nearmost_stats* stats);
/* The best rows of the best groups for one query, as the columns "label", "id" and "distance".
 * `labels` has one label a row, in the order the rows were added. */
nearmost_status nearmost_index_search_groups(
    const nearmost_index* index, const nearmost_vectors* query, const int64_t* labels,
    size_t label_count, int64_t group_count, int64_t k_per_group, nearmost_strings options,
    const nearmost_filter* filter, const nearmost_context* context, nearmost_table** rows);

/* Adds rows in memory; running searches don't see them. No file changes. */
nearmost_status nearmost_index_add(nearmost_index* index, const nearmost_vectors* vectors,
                                   const int64_t* ids, const nearmost_context* context);
/* Measures each width's recall on typical queries. `truth` has the same number of true neighbours
 * for each, best first. It may be NULL if the index holds the original vectors. */
nearmost_status nearmost_index_calibrate(nearmost_index* index, const nearmost_vectors* queries,
                                         const int64_t* truth, size_t truth_count,
                                         const nearmost_context* context);
/* Does now the loading that the first searches would do. */
nearmost_status nearmost_index_optimize_for_search(const nearmost_index* index,
                                                   const nearmost_context* context);
/* Reads it all, and gives NEARMOST_DATA_LOSS if it is damaged. In a format without checksums, a
 * changed value can go unseen. */
nearmost_status nearmost_index_verify(const nearmost_index* index, const nearmost_context* context,
                                      bool* has_checksums);
/* Atomic, and durable on return. */
nearmost_status nearmost_index_save(const nearmost_index* index, const char* location,
                                    nearmost_strings options, const nearmost_context* context);
nearmost_status nearmost_index_write(const nearmost_index* index, const nearmost_sink* sink,
                                     const nearmost_context* context);
/* IVF only: the column "vector", and for one list also "id". */
nearmost_status nearmost_index_centroids(const nearmost_index* index, nearmost_table** centroids);
nearmost_status nearmost_index_read_list(const nearmost_index* index, size_t list,
                                         nearmost_table** rows);

/* About how many bytes the file of `count` rows will take. */
nearmost_status nearmost_estimate_size(nearmost_strings options, uint64_t count, uint64_t* bytes);

/* Building in steps, for dense vectors. Each of these objects serves one thread at a time, and must
 * be freed even after it has been used up. */

typedef struct nearmost_trainer nearmost_trainer;
typedef struct nearmost_training nearmost_training;
typedef struct nearmost_writer nearmost_writer;

nearmost_status nearmost_trainer_create(nearmost_strings options, nearmost_trainer** trainer);
nearmost_status nearmost_trainer_dimension(const nearmost_trainer* trainer, uint64_t* dimension);
/* Keeps a bounded sample of the rows. They are not indexed. */
nearmost_status nearmost_trainer_add(nearmost_trainer* trainer, const nearmost_vectors* vectors);
/* Uses up the trainer, unless it fails. */
nearmost_status nearmost_trainer_finish(nearmost_trainer* trainer, const nearmost_context* context,
                                        nearmost_training** training);
void nearmost_trainer_free(nearmost_trainer* trainer);

/* Takes a model that was trained elsewhere: one row, with a dense column for each of its arrays,
 * such as "centroids". */
nearmost_status nearmost_training_of_model(nearmost_strings options, const nearmost_table* model,
                                           nearmost_training** training);
void nearmost_training_free(nearmost_training* training);

/* Uses up the training. */
nearmost_status nearmost_writer_create(nearmost_training* training, nearmost_writer** writer);
nearmost_status nearmost_writer_dimension(const nearmost_writer* writer, uint64_t* dimension);
/* Adds the whole batch or none of it. */
nearmost_status nearmost_writer_add(nearmost_writer* writer, const nearmost_vectors* vectors,
                                    const int64_t* ids, const nearmost_context* context);
/* These write every row added so far, and may be repeated. */
nearmost_status nearmost_writer_save(nearmost_writer* writer, const char* location,
                                     nearmost_strings options, const nearmost_context* context);
nearmost_status nearmost_writer_write(nearmost_writer* writer, const nearmost_sink* sink,
                                      const nearmost_context* context);
void nearmost_writer_free(nearmost_writer* writer);

/* Collections. Any number of threads may call one at once. */

typedef struct nearmost_collection nearmost_collection;
typedef struct nearmost_cursor nearmost_cursor;

/* A field is text such as these, where the options after its own are its index's:
 *   "key:int64"
 *   "year:int32,nullable,index"
 *   "tags:string[]"
 *   "embedding:dense,dimension=384,dtype=fp16,metric=cosine,index=hnsw"
 *   "terms:sparse"
 * The options are read_only, wal_sync_every, background, threads and max_buffer_size, and for a new
 * collection also name and max_docs_per_segment. */
nearmost_status nearmost_collection_create(const char* folder, nearmost_strings fields,
                                           nearmost_strings options,
                                           nearmost_collection** collection);
nearmost_status nearmost_collection_open(const char* folder, nearmost_strings options,
                                         const nearmost_context* context,
                                         nearmost_collection** collection);
/* Waits for changes in progress. It may be repeated, and the handle must still be freed. */
nearmost_status nearmost_collection_close(nearmost_collection* collection);
/* Closes it and removes its files. */
nearmost_status nearmost_collection_destroy(nearmost_collection* collection);
/* Closes it too, but cannot report a failure. */
void nearmost_collection_free(nearmost_collection* collection);

/* The fields in the form that nearmost_collection_create takes, the key first. */
nearmost_status nearmost_collection_schema(const nearmost_collection* collection,
                                           nearmost_strings* fields);
nearmost_status nearmost_collection_size(const nearmost_collection* collection, uint64_t* size);
/* As "name=value". */
nearmost_status nearmost_collection_stats(const nearmost_collection* collection,
                                          nearmost_strings* stats);

typedef int32_t nearmost_change;
enum {
  NEARMOST_INSERT = 0,
  NEARMOST_UPSERT = 1,
  NEARMOST_UPDATE = 2,
  NEARMOST_DELETE = 3 /* uses only the column "key" */
};

/* Applies the rows in order. One that fails doesn't stop the rest, and the status is the first such
 * row's. Even then, `count` gets the documents written or deleted, and `failures` the columns
 * "row", "status" and "message", or NULL if no row failed. Either may be NULL. */
nearmost_status nearmost_collection_write(nearmost_collection* collection, nearmost_change change,
                                          const nearmost_table* documents, uint64_t* count,
                                          nearmost_table** failures);
nearmost_status nearmost_collection_delete_by_filter(nearmost_collection* collection,
                                                     const char* filter,
                                                     const nearmost_table* params, uint64_t* count);

/* Which documents a read considers, and which of their fields it gives. */
typedef struct nearmost_selection {
  const char* filter;
  const nearmost_table* params;   /* one row, with a column for each :name in the filter */
  nearmost_strings output_fields; /* NULL for every scalar and array field */
  bool include_vectors;
} nearmost_selection;

/* Without a field, vectors and keys, it lists the first k documents that pass the filter. */
typedef struct nearmost_query {
  const char* field;
  const nearmost_vectors* vectors;
  const nearmost_table* keys; /* in place of vectors: the column "key" names stored ones */
  int64_t k;
  nearmost_strings options;
} nearmost_query;

/* A read gives the column "key", the fields asked for, and "$doc_id". */

/* A row for each of the column "key", all NULL where there is no such document. It takes no
 * filter. */
nearmost_status nearmost_collection_fetch(const nearmost_collection* collection,
                                          const nearmost_table* keys,
                                          const nearmost_selection* selection,
                                          nearmost_table** documents);
/* Query by query, nearest first. Adds "$distance", and the query's position as "$query". */
nearmost_status nearmost_collection_query(const nearmost_collection* collection,
                                          const nearmost_query* query,
                                          const nearmost_selection* selection,
                                          const nearmost_context* context, nearmost_table** hits);
/* Group by group, with at most k in each. Adds "$distance", and the field's value as "$group". */
nearmost_status nearmost_collection_group_by_query(const nearmost_collection* collection,
                                                   const nearmost_query* query,
                                                   const char* group_by_field, int64_t group_count,
                                                   const nearmost_selection* selection,
                                                   const nearmost_context* context,
                                                   nearmost_table** hits);
/* Fuses the branches into k rows, highest "$score" first: by one weight a branch, or if `weights`
 * is NULL by reciprocal rank, whose option is rank_constant. A branch's k may be 0, for the default
 * number of candidates. */
nearmost_status nearmost_collection_multi_query(
    const nearmost_collection* collection, const nearmost_query* branches, size_t branch_count,
    int64_t k, const double* weights, nearmost_strings options, const nearmost_selection* selection,
    const nearmost_context* context, nearmost_table** hits);

/* A cursor reads one state of the collection, and serves one thread at a time. */
nearmost_status nearmost_collection_scan(const nearmost_collection* collection,
                                         const nearmost_selection* selection,
                                         nearmost_cursor** cursor);
/* Up to `most` documents, and none at the end. */
nearmost_status nearmost_cursor_next(nearmost_cursor* cursor, size_t most,
                                     nearmost_table** documents);
void nearmost_cursor_free(nearmost_cursor* cursor);

/* These are durable on return, and atomic. */
nearmost_status nearmost_collection_flush(nearmost_collection* collection,
                                          const nearmost_context* context);
nearmost_status nearmost_collection_optimize(nearmost_collection* collection,
                                             const nearmost_context* context);
nearmost_status nearmost_collection_create_index(nearmost_collection* collection, const char* field,
                                                 nearmost_strings options,
                                                 const nearmost_context* context);
nearmost_status nearmost_collection_drop_index(nearmost_collection* collection, const char* field,
                                               const nearmost_context* context);
/* It must be nullable. */
nearmost_status nearmost_collection_add_field(nearmost_collection* collection, const char* field);

/* Moves a read-only handle to the latest state. */
nearmost_status nearmost_collection_refresh(nearmost_collection* collection,
                                            const nearmost_context* context);
/* Reads every file afresh, and gives NEARMOST_DATA_LOSS for the first damaged one. */
nearmost_status nearmost_collection_verify(const nearmost_collection* collection,
                                           const nearmost_context* context);
/* Copies the current state into a new or empty folder, while writes go on. */
nearmost_status nearmost_collection_backup(const nearmost_collection* collection,
                                           const char* folder, const nearmost_context* context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
