package io.nearmost;

import java.util.Map;

/** Build options and a model, ready for one {@link VectorIndexWriter}. */
public final class VectorIndexTraining implements AutoCloseable {
  final Handle handle;

  VectorIndexTraining(long address) {
    handle = new Handle("training", Handle.Users.ONE, Native::trainingFree, self -> address);
  }

  /** Takes a model that was trained elsewhere, by its arrays' names, such as "centroids". */
  public static VectorIndexTraining of(Map<String, String> options, Map<String, float[]> model) {
    return new VectorIndexTraining(
        Native.trainingOfModel(Options.toTrainerList(options), Table.ofRow(model)));
  }

  @Override
  public void close() {
    handle.close();
  }
}
