package io.nearmost;

import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;

/** A {@link VectorIndex} with the constructors and methods of Paimon's reader. */
public final class VectorIndexReader extends VectorIndex {
  /** The input must stay usable until this is closed, and is never closed by it. */
  public VectorIndexReader(VectorIndexInput input) {
    super(opener(input));
  }

  public VectorIndexReader(VectorIndexInput input, long memoryBudgetBytes) {
    super(opener(input, budget(memoryBudgetBytes)));
  }

  private VectorIndexReader(ToLongFunction<Handle> open) {
    super(open);
  }

  /** Maps a file, or reads from a URL. */
  public static VectorIndexReader open(String location) {
    return open(location, Options.NONE);
  }

  public static VectorIndexReader open(Path path) {
    return open(path.toFile().getPath());
  }

  public static VectorIndexReader open(String location, Map<String, String> options) {
    return new VectorIndexReader(opener(location, options));
  }

  public VectorIndexMetadata metadata() {
    return VectorIndexMetadata.of(info());
  }

  public String indexType() {
    return metadata().indexType();
  }

  /** The filter is the portable serialisation of a {@code Roaring64NavigableMap}. */
  public VectorSearchResult search(float[] query, VectorSearchParams params, byte[] roaringFilter) {
    return searchBatch(query, 1, params, roaringFilter).forQuery(0);
  }

  public VectorSearchBatchResult searchBatch(
      float[] queries, int count, VectorSearchParams params, byte[] roaringFilter) {
    if (params.filter() != null) throw NearmostException.invalid("the params have a filter too");
    try (IdFilter filter = IdFilter.ofRoaring(roaringFilter)) {
      return searchBatch(queries, count, params.withFilter(filter));
    }
  }

  /** Loads what these queries need. {@code lSearch} is for diskann, and 0 leaves it unset. */
  public void warmupQueries(float[] queries, int count, int lSearch) {
    Checks.atLeast(0, "count", count);
    Checks.atLeast(0, "lSearch", lSearch);
    boolean hasWidth = lSearch > 0 && indexType().equals(Options.OUR_DISKANN);
    if (queries.length > 0 || count > 0) {
      VectorSearchParams params = VectorSearchParams.automatic(1);
      searchBatch(queries, count, hasWidth ? params.withLSearch(lSearch) : params);
    }
    optimizeForSearch();
  }

  /** Calibrates on these queries, and gives the widest width that automatic searches then use. */
  public int calibrateSearchWidth(float[] queries, int count, int topK) {
    Checks.atLeast(1, "count", count);
    Checks.atLeast(1, "topK", topK);
    Vectors vectors = Vectors.counted(queries, count);
    if (Options.isPaimonType(indexType())) {
      throw new NearmostException(ErrorCode.NOT_SUPPORTED,
          "automatic searches of " + indexType() + " have a fixed width: use calibrate and "
              + "VectorSearchParams.recall");
    }
    calibrate(vectors);
    VectorSearchBatchResult result = searchBatch(vectors, VectorSearchParams.automatic(topK));
    long widest = 0;
    for (int i = 0; i < count; i++) widest = Math.max(widest, result.statsForQuery(i).width());
    return (int) widest;
  }

  /** Always throws: only Paimon's DiskANN files have such a plan, and they are not read. */
  public VectorIndexReadPlan readPlan() {
    throw new NearmostException(ErrorCode.NOT_SUPPORTED,
        indexType() + " has no read plan. A result's stats say what was read");
  }

  private static ToLongFunction<Handle> opener(VectorIndexInput input, String... options) {
    Objects.requireNonNull(input, "input");
    return self -> Native.indexOpenReader(new InputCallback(input, self), options);
  }

  private static String budget(long bytes) {
    Checks.atLeast(0, "memoryBudgetBytes", bytes);
    return Options.pair("memory_budget", bytes);
  }
}
