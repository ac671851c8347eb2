package io.nearmost;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;

/** A searchable index of any type. Any number of threads may call it at once. */
public class VectorIndex implements AutoCloseable {
  private static final int MOST_RESULTS = 100_000;

  private final Handle handle;

  VectorIndex(ToLongFunction<Handle> open) {
    handle = new Handle("index", Handle.Users.MANY, Native::indexFree, open);
  }

  /** {@code ids} has one id a row, or is null to number the rows. */
  public static VectorIndex build(Vectors vectors, long[] ids, Map<String, String> options) {
    return new VectorIndex(self -> {
      return Native.indexBuild(
          vectors, vectors.checked(ids), Options.toBuildList(options), CallContext.current());
    });
  }

  /** Maps a file, or reads from a URL. */
  public static VectorIndex open(String location) {
    return open(location, Options.NONE);
  }

  public static VectorIndex open(Path path) {
    return open(path.toFile().getPath());
  }

  public static VectorIndex open(String location, Map<String, String> options) {
    return new VectorIndex(opener(location, options));
  }

  /** About how many bytes the file of {@code count} rows will take. */
  public static long estimateSize(Map<String, String> options, long count) {
    Checks.atLeast(0, "count", count);
    return Native.estimateSize(Options.toBuildList(options), count);
  }

  /** The version, simd_level and default_threads. */
  public static Map<String, String> libraryInfo() {
    return Options.fromList(Native.libraryInfo());
  }

  static ToLongFunction<Handle> opener(String location, Map<String, String> options) {
    Objects.requireNonNull(location, "location");
    return self -> Native.indexOpen(location, Options.toList(options));
  }

  /** The type, metric, dimension, count and resolved options. */
  public Map<String, String> info() {
    return Options.fromList(handle.get(Native::indexInfo));
  }

  /** 0 for sparse vectors. */
  public int dimension() {
    return Integer.parseInt(info().get("dimension"));
  }

  public long totalVectors() {
    return Long.parseLong(info().get("count"));
  }

  /** Best first, and padded with -1 and {@code Float.MAX_VALUE}. */
  public VectorSearchResult search(float[] query, VectorSearchParams params) {
    return searchBatch(query, 1, params).forQuery(0);
  }

  public VectorSearchBatchResult searchBatch(
      float[] queries, int count, VectorSearchParams params) {
    return searchBatch(Vectors.counted(queries, count), params);
  }

  public VectorSearchBatchResult searchBatch(Vectors queries, VectorSearchParams params) {
    int k = params.topK();
    // The engine rejects a k out of range.
    long size = k > 0 && k <= MOST_RESULTS ? (long) queries.count() * k : 0;
    long statsSize = (long) queries.count() * SearchStats.LONGS;
    if (Math.max(size, statsSize) > Integer.MAX_VALUE) {
      throw NearmostException.invalid("no array holds the results: send fewer queries at a time");
    }
    long[] ids = new long[(int) size];
    float[] distances = new float[(int) size];
    long[] stats = new long[(int) statsSize];
    return IdFilter.lend(params.filter(), filter -> {
      handle.run(self -> {
        Native.indexSearch(self, queries, k, params.options(), filter, CallContext.current(), ids,
            distances, stats);
      });
      return new VectorSearchBatchResult(ids, distances, queries.count(), k, stats);
    });
  }

  /**
   * For one query, the best {@code params.topK()} rows of each of the best groups, by label. {@code
   * labels} has one label a row, in the order the rows were added.
   */
  public Map<Long, VectorSearchResult> searchGroups(
      Vectors query, long[] labels, int groupCount, VectorSearchParams params) {
    Objects.requireNonNull(query, "query");
    Table rows = IdFilter.lend(params.filter(), filter -> {
      return handle.get(self -> {
        return Native.indexSearchGroups(self, query, labels, labels.length, groupCount,
            params.topK(), params.options(), filter, CallContext.current());
      });
    });
    List<Object> found = rows.column("label");
    Map<Long, VectorSearchResult> groups = new LinkedHashMap<>();
    for (int begin = 0, end = 0; begin < found.size(); begin = end) {
      while (end < found.size() && found.get(end).equals(found.get(begin))) end++;
      long[] ids = new long[end - begin];
      float[] distances = new float[end - begin];
      for (int i = 0; i < ids.length; i++) {
        ids[i] = (Long) rows.column("id").get(begin + i);
        distances[i] = (Float) rows.column("distance").get(begin + i);
      }
      groups.put((Long) found.get(begin), new VectorSearchResult(ids, distances));
    }
    return groups;
  }

  /** Adds rows in memory; running searches don't see them. No file changes. */
  public void add(Vectors vectors, long[] ids) {
    Objects.requireNonNull(vectors, "vectors");
    handle.run(self -> Native.indexAdd(self, vectors, vectors.checked(ids), CallContext.current()));
  }

  /**
   * Measures each width's recall on typical queries. {@code truth} has the same number of true
   * neighbours for each, best first, and is needed only if the index holds no original vectors.
   */
  public void calibrate(Vectors queries, long... truth) {
    Objects.requireNonNull(queries, "queries");
    handle.run(
        self -> Native.indexCalibrate(self, queries, truth, truth.length, CallContext.current()));
  }

  /** Does now the loading that the first searches would do. */
  public void optimizeForSearch() {
    handle.run(self -> Native.indexOptimizeForSearch(self, CallContext.current()));
  }

  /** Throws {@code DATA_LOSS} if it is damaged, and says whether its format has checksums. */
  public boolean verify() {
    return handle.get(self -> Native.indexVerify(self, CallContext.current()));
  }

  /** To a String or Path location, atomically, or to any object with {@code write(byte[])}. */
  public void save(Object output) {
    OutputCallback.send(output, location -> save(location, Options.NONE), this::write);
  }

  /** To a URL, with options such as "remote.endpoint". */
  public void save(String location, Map<String, String> options) {
    Objects.requireNonNull(location, "location");
    String[] list = Options.toList(options);
    handle.run(self -> Native.indexSave(self, location, list, CallContext.current()));
  }

  /** IVF only. */
  public float[][] centroids() {
    return handle.get(Native::indexCentroids).column("vector").toArray(new float[0][]);
  }

  /** IVF only: for each row of a list, its "id" and its "vector". */
  public List<Map<String, Object>> readList(int list) {
    Checks.atLeast(0, "list", list);
    return handle.get(self -> Native.indexReadList(self, list)).rows();
  }

  @Override
  public void close() {
    handle.close();
  }

  private void write(OutputCallback output) {
    handle.run(self -> Native.indexWrite(self, output, CallContext.current()));
  }
}
