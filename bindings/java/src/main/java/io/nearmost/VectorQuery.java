package io.nearmost;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** A search of one vector field of a collection, for the k nearest documents. Immutable. */
public final class VectorQuery {
  private final String field;
  private final Vectors vectors;
  private final Table keys;
  private final int k;
  private final String[] options;

  private VectorQuery(String field, Vectors vectors, Table keys, int k, String... options) {
    this.field = Objects.requireNonNull(field, "field");
    this.vectors = vectors;
    this.keys = keys;
    this.k = k;
    this.options = options;
  }

  public static VectorQuery of(String field, float[] vector, int k) {
    return of(field, Vectors.counted(vector, 1), k);
  }

  public static VectorQuery of(String field, SparseVector vector, int k) {
    return of(field, Vectors.sparse(vector), k);
  }

  /** A batch. */
  public static VectorQuery of(String field, Vectors vectors, int k) {
    return new VectorQuery(field, Objects.requireNonNull(vectors, "vectors"), null, k);
  }

  /** A batch that searches with the vectors of these documents. */
  public static VectorQuery ofKeys(String field, List<?> keys, int k) {
    return new VectorQuery(field, null, Table.ofKeys(keys), k);
  }

  /** A search option of the field's index, such as "recall" or "radius". */
  public VectorQuery withOption(String name, Object value) {
    String[] longer = Arrays.copyOf(options, options.length + 1);
    longer[options.length] = Options.pair(name, value);
    return new VectorQuery(field, vectors, keys, k, longer);
  }

  int count() {
    return vectors == null ? keys.rowCount : vectors.count();
  }
}
