package io.nearmost;

/**
 * How Paimon's library reads its DiskANN files. It is here so that programs which name it compile.
 */
public final class VectorIndexReadPlan {
  private final long randomReadLatencyNanos;
  private final long windowBytes;
  private final long maxRangesPerRead;
  private final long graphBeamWidth;
  private final long filteredGraphBeamWidth;
  private final long adjacencyPreloadBytes;
  private final long adjacencyCacheBytes;
  private final long rawVectorCacheBytes;
  private final long memoryBudgetBytes;

  public VectorIndexReadPlan(long randomReadLatencyNanos, long windowBytes, long maxRangesPerRead,
      long graphBeamWidth, long filteredGraphBeamWidth, long adjacencyPreloadBytes,
      long adjacencyCacheBytes, long rawVectorCacheBytes, long memoryBudgetBytes) {
    this.randomReadLatencyNanos = randomReadLatencyNanos;
    this.windowBytes = windowBytes;
    this.maxRangesPerRead = maxRangesPerRead;
    this.graphBeamWidth = graphBeamWidth;
    this.filteredGraphBeamWidth = filteredGraphBeamWidth;
    this.adjacencyPreloadBytes = adjacencyPreloadBytes;
    this.adjacencyCacheBytes = adjacencyCacheBytes;
    this.rawVectorCacheBytes = rawVectorCacheBytes;
    this.memoryBudgetBytes = memoryBudgetBytes;
  }

  public long randomReadLatencyNanos() {
    return randomReadLatencyNanos;
  }

  public long windowBytes() {
    return windowBytes;
  }

  public long maxRangesPerRead() {
    return maxRangesPerRead;
  }

  public long graphBeamWidth() {
    return graphBeamWidth;
  }

  public long filteredGraphBeamWidth() {
    return filteredGraphBeamWidth;
  }

  public long adjacencyPreloadBytes() {
    return adjacencyPreloadBytes;
  }

  public long adjacencyCacheBytes() {
    return adjacencyCacheBytes;
  }

  public long rawVectorCacheBytes() {
    return rawVectorCacheBytes;
  }

  public long memoryBudgetBytes() {
    return memoryBudgetBytes;
  }
}
