package io.nearmost;

import java.util.Arrays;

/**
 * A value for each of some coordinates, which are unsigned and may come in any order. Immutable.
 */
public final class SparseVector {
  private final int[] coordinates;
  private final float[] values;

  public SparseVector(int[] coordinates, float[] values) {
    if (coordinates.length != values.length) {
      throw new IllegalArgumentException(
          "there are " + coordinates.length + " coordinates for " + values.length + " values");
    }
    this.coordinates = coordinates.clone();
    this.values = values.clone();
  }

  public int size() {
    return values.length;
  }

  public int[] coordinates() {
    return coordinates.clone();
  }

  public float[] values() {
    return values.clone();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof SparseVector
        && Arrays.equals(coordinates, ((SparseVector) other).coordinates)
        && Arrays.equals(values, ((SparseVector) other).values);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(coordinates) + Arrays.hashCode(values);
  }

  @Override
  public String toString() {
    return "SparseVector(" + Arrays.toString(coordinates) + ", " + Arrays.toString(values) + ")";
  }
}
