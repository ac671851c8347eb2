package io.nearmost;

/** An unchanging sequence of bytes. Several threads may call it at once. */
public interface VectorIndexInput {
  /** Fills each buffer wholly from its position, or throws. A call has at most 256 ranges. */
  void pread(long[] positions, byte[][] buffers);

  /** Read once and checked, but not used. */
  default long estimatedRandomReadLatencyNanos() {
    return 0;
  }

  /** Read once and checked, but not used. */
  default long preferredReadWindowBytes() {
    return 0;
  }

  /** Read once. 0 sets no limit of its own. */
  default long maxRangesPerRead() {
    return 0;
  }
}
