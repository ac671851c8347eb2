package io.nearmost;

import java.util.Map;
import java.util.Objects;

/** Collects rows and writes them as one index file. Its calls run one at a time. */
public final class VectorIndexWriter implements AutoCloseable {
  private final Handle handle;

  /** Closes the training. */
  public VectorIndexWriter(VectorIndexTraining training) {
    long address = training.handle.consume(Native::writerCreate);
    handle = new Handle("writer", Handle.Users.ONE, Native::writerFree, self -> address);
  }

  public int dimension() {
    return handle.get(Native::writerDimension).intValue();
  }

  /** Adds the whole batch or none of it. */
  public void addVectors(long[] ids, float[] data, int count) {
    Objects.requireNonNull(ids, "ids");
    handle.run(self -> {
      Vectors vectors = Vectors.counted(data, count);
      Native.writerAdd(self, vectors, vectors.checked(ids), CallContext.current());
    });
  }

  /**
   * Writes every row so far, and may be repeated. A String or Path is a location, which is replaced
   * atomically. Any other object needs {@code write(byte[])}, and is neither flushed nor closed.
   */
  public void writeIndex(Object output) {
    OutputCallback.send(output, location -> writeIndex(location, Options.NONE), this::write);
  }

  /** To a URL, with options such as "remote.endpoint". */
  public void writeIndex(String location, Map<String, String> options) {
    Objects.requireNonNull(location, "location");
    String[] list = Options.toList(options);
    handle.run(self -> Native.writerSave(self, location, list, CallContext.current()));
  }

  @Override
  public void close() {
    handle.close();
  }

  private void write(OutputCallback output) {
    handle.run(self -> Native.writerWrite(self, output, CallContext.current()));
  }
}
