package io.nearmost;

import java.util.LinkedHashMap;
import java.util.Map;

/** Keeps a bounded sample of the rows it is shown, and trains on it. They are not indexed. */
public final class VectorIndexTrainer implements AutoCloseable {
  private final Handle handle;

  private VectorIndexTrainer(String[] options) {
    handle = new Handle(
        "trainer", Handle.Users.ONE, Native::trainerFree, self -> Native.trainerCreate(options));
  }

  public static VectorIndexTrainer create(Map<String, String> options) {
    return new VectorIndexTrainer(Options.toTrainerList(options));
  }

  /** In one call, which takes the dimension and the expected count from the data if need be. */
  public static VectorIndexTraining train(Map<String, String> options, float[] data, int count) {
    Map<String, String> filled = new LinkedHashMap<>(options);
    if (!Vectors.holdsRows(data, count)) {
      throw new IllegalArgumentException(Vectors.notRows(data, count));
    }
    if (Options.value(filled, "dimension") == null) {
      Options.set(filled, "dimension", data.length / count);
    }
    String type = Options.value(filled, "index.type");
    boolean needsCount =
        type == null || (Options.isPaimonType(type) && Options.value(filled, "nlist") == null);
    if (needsCount && Options.value(filled, "expected-vector-count") == null) {
      Options.set(filled, "expected-vector-count", count);
    }
    try (VectorIndexTrainer trainer = create(filled)) {
      return trainer.addTrainingVectors(data, count).finishTraining();
    }
  }

  public int dimension() {
    return handle.get(Native::trainerDimension).intValue();
  }

  public VectorIndexTrainer addTrainingVectors(float[] data, int count) {
    handle.run(self -> Native.trainerAdd(self, Vectors.counted(data, count)));
    return this;
  }

  /** Closes the trainer, even if it fails. */
  public VectorIndexTraining finishTraining() {
    return new VectorIndexTraining(
        handle.consume(self -> Native.trainerFinish(self, CallContext.current())));
  }

  @Override
  public void close() {
    handle.close();
  }
}
