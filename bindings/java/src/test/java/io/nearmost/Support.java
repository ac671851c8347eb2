package io.nearmost;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.function.ThrowingRunnable;

final class Support {
  static final int COUNT = 2000;
  static final int DIMENSION = 16;
  static final float[] DATA = gaussians(COUNT * DIMENSION);
  static final Vectors ROWS = Vectors.dense(DATA, DIMENSION);
  /** Row i has the id FIRST_ID + i, which needs more than 32 bits. */
  static final long FIRST_ID = 1L << 40;
  static final long[] IDS = LongStream.range(FIRST_ID, FIRST_ID + COUNT).toArray();

  private Support() {}

  static float[] rows(int first, int count) {
    return Arrays.copyOfRange(DATA, first * DIMENSION, (first + count) * DIMENSION);
  }

  static Map<String, String> options(String... pairs) {
    return new LinkedHashMap<>(Options.fromList(pairs));
  }

  static byte[] file(String type) {
    Map<String, String> options = options("index.type=" + type, "metric=l2");
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    try (VectorIndexWriter writer =
             new VectorIndexWriter(VectorIndexTrainer.train(options, DATA, COUNT))) {
      writer.addVectors(IDS, DATA, COUNT);
      writer.writeIndex(output);
    }
    return output.toByteArray();
  }

  static NearmostException assertFails(ErrorCode code, String text, ThrowingRunnable call) {
    NearmostException error = assertThrows(NearmostException.class, call);
    assertEquals(error.getMessage(), code, error.code());
    assertTrue(error.getMessage(), error.getMessage().contains(text));
    return error;
  }

  static void assertRejects(String text, ThrowingRunnable call) {
    assertFails(ErrorCode.INVALID_ARGUMENT, text, call);
  }

  private static float[] gaussians(int count) {
    Random random = new Random(1);
    float[] values = new float[count];
    for (int i = 0; i < count; i++) values[i] = (float) random.nextGaussian();
    return values;
  }

  /** Runs {@code onRead} before each read. */
  static class Input implements VectorIndexInput {
    private final byte[] file;
    volatile Runnable onRead = () -> {};
    volatile int mostRanges;

    Input(byte[] file) {
      this.file = file;
    }

    @Override
    public void pread(long[] positions, byte[][] buffers) {
      onRead.run();
      mostRanges = Math.max(mostRanges, positions.length);
      for (int i = 0; i < positions.length; i++) {
        System.arraycopy(file, (int) positions[i], buffers[i], 0, buffers[i].length);
      }
    }
  }
}
