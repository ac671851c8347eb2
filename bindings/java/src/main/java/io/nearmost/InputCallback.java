package io.nearmost;

import java.nio.ByteBuffer;

/** Serves the engine's reads from a {@link VectorIndexInput}. */
final class InputCallback {
  private static final int MOST_RANGES = 256;

  private final VectorIndexInput input;
  private final Handle owner;
  private final int maxRanges;

  InputCallback(VectorIndexInput input, Handle owner) {
    this.input = input;
    this.owner = owner;
    hint("estimatedRandomReadLatencyNanos", input.estimatedRandomReadLatencyNanos());
    hint("preferredReadWindowBytes", input.preferredReadWindowBytes());
    long most = hint("maxRangesPerRead", input.maxRangesPerRead());
    maxRanges = most == 0 ? MOST_RANGES : (int) Math.min(most, MOST_RANGES);
  }

  void read(long[] offsets, ByteBuffer[] targets) {
    byte[][] buffers = new byte[targets.length][];
    for (int i = 0; i < targets.length; i++) buffers[i] = new byte[targets[i].remaining()];
    owner.callBack(() -> input.pread(offsets, buffers));
    for (int i = 0; i < targets.length; i++) {
      if (buffers[i] == null || buffers[i].length != targets[i].remaining()) {
        throw NearmostException.invalid("pread changed the length of buffer " + i);
      }
      targets[i].put(buffers[i]);
    }
  }

  private static long hint(String name, long value) {
    if (value < 0) throw NearmostException.invalid("the input's " + name + " is " + value);
    return value;
  }
}
