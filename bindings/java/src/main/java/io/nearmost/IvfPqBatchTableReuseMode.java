package io.nearmost;

/** A setting of Paimon's library. It is accepted, and changes nothing here. */
public enum IvfPqBatchTableReuseMode {
  OFF,
  ON,
  AUTO;

  /** Ignores case. */
  public static IvfPqBatchTableReuseMode fromString(String name) {
    for (IvfPqBatchTableReuseMode mode : values()) {
      if (name != null && mode.name().equalsIgnoreCase(name.trim())) return mode;
    }
    throw new IllegalArgumentException("the reuse mode must be off, on or auto, not " + name);
  }
}
