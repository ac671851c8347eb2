package io.nearmost;

import java.util.Arrays;

/** One query's results, best first. Arrays are copied on the way in and out. */
public final class VectorSearchResult {
  private final long[] ids;
  private final float[] distances;
  private final SearchStats stats;

  public VectorSearchResult(long[] ids, float[] distances) {
    this(ids.clone(), distances.clone(), null);
  }

  VectorSearchResult(long[] ids, float[] distances, SearchStats stats) {
    if (ids.length != distances.length) {
      throw new IllegalArgumentException(
          "there are " + ids.length + " ids for " + distances.length + " distances");
    }
    this.ids = ids;
    this.distances = distances;
    this.stats = stats;
  }

  public int size() {
    return ids.length;
  }

  public long[] ids() {
    return ids.clone();
  }

  public float[] distances() {
    return distances.clone();
  }

  /** Null unless it comes from {@code search} or {@code searchBatch}. */
  public SearchStats stats() {
    return stats;
  }

  @Override
  public String toString() {
    return "VectorSearchResult(ids=" + Arrays.toString(ids)
        + ", distances=" + Arrays.toString(distances) + ")";
  }
}
