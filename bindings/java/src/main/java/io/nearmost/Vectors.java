package io.nearmost;

/** Rows or queries, dense or sparse. */
public final class Vectors {
  // The native side trusts these to agree with each other.
  private final float[] values;
  private final int count;
  private final int dimension;
  private final long[] offsets;
  private final int[] coordinates;

  private Vectors(float[] values, int count, int dimension, long[] offsets, int[] coordinates) {
    this.values = values;
    this.count = count;
    this.dimension = dimension;
    this.offsets = offsets;
    this.coordinates = coordinates;
  }

  /** Vectors back to back. The array is not copied until it is used. */
  public static Vectors dense(float[] values, int dimension) {
    if (dimension <= 0 || values.length % dimension != 0) {
      throw NearmostException.invalid(
          values.length + " values are no whole number of vectors of dimension " + dimension);
    }
    return new Vectors(values, values.length / dimension, dimension, null, null);
  }

  public static Vectors sparse(SparseVector... rows) {
    SparseVector[] held = rows.clone();
    long[] offsets = new long[held.length + 1];
    for (int i = 0; i < held.length; i++) offsets[i + 1] = offsets[i] + held[i].size();
    float[] values = new float[Math.toIntExact(offsets[held.length])];
    int[] coordinates = new int[values.length];
    for (int i = 0; i < held.length; i++) {
      System.arraycopy(held[i].values(), 0, values, (int) offsets[i], held[i].size());
      System.arraycopy(held[i].coordinates(), 0, coordinates, (int) offsets[i], held[i].size());
    }
    return new Vectors(values, held.length, 0, offsets, coordinates);
  }

  static boolean holdsRows(float[] values, int count) {
    return values.length > 0 && count > 0 && values.length % count == 0;
  }

  static String notRows(float[] values, int count) {
    return values.length + " values are not " + count + " vectors, and at least one is needed";
  }

  static Vectors counted(float[] values, int count) {
    if (!holdsRows(values, count)) throw NearmostException.invalid(notRows(values, count));
    return dense(values, values.length / count);
  }

  public int count() {
    return count;
  }

  /** Returns {@code ids}, which are null or one a row. */
  long[] checked(long[] ids) {
    if (ids == null || ids.length == count) return ids;
    throw NearmostException.invalid("there are " + ids.length + " ids for " + count + " rows");
  }
}
