package io.nearmost;

import java.util.Arrays;

/** {@code topK} results for each query, back to back. Arrays are copied on the way in and out. */
public final class VectorSearchBatchResult {
  private final long[] ids;
  private final float[] distances;
  private final int queryCount;
  private final int topK;
  private final long[] stats;

  public VectorSearchBatchResult(long[] ids, float[] distances, int queryCount, int topK) {
    this(ids.clone(), distances.clone(), queryCount, topK, null);
  }

  VectorSearchBatchResult(long[] ids, float[] distances, int queryCount, int topK, long[] stats) {
    Checks.atLeast(0, "queryCount", queryCount);
    Checks.atLeast(0, "topK", topK);
    if (ids.length != (long) queryCount * topK || distances.length != ids.length) {
      throw new IllegalArgumentException("there are " + ids.length + " ids and " + distances.length
          + " distances for " + queryCount + " queries with topK " + topK);
    }
    this.ids = ids;
    this.distances = distances;
    this.queryCount = queryCount;
    this.topK = topK;
    this.stats = stats;
  }

  public int queryCount() {
    return queryCount;
  }

  public int topK() {
    return topK;
  }

  public long[] ids() {
    return ids.clone();
  }

  public float[] distances() {
    return distances.clone();
  }

  public long[] idsForQuery(int query) {
    return Arrays.copyOfRange(ids, checked(query) * topK, (query + 1) * topK);
  }

  public float[] distancesForQuery(int query) {
    return Arrays.copyOfRange(distances, checked(query) * topK, (query + 1) * topK);
  }

  /** Null unless it comes from a search. */
  public SearchStats statsForQuery(int query) {
    checked(query);
    return stats == null ? null : new SearchStats(stats, query);
  }

  public VectorSearchResult forQuery(int query) {
    return new VectorSearchResult(
        idsForQuery(query), distancesForQuery(query), statsForQuery(query));
  }

  private int checked(int query) {
    if (query >= 0 && query < queryCount) return query;
    throw new IndexOutOfBoundsException("there is no query " + query + " among " + queryCount);
  }
}
