package io.nearmost;

import java.util.Collections;
import java.util.Map;
import java.util.Objects;

/** Which documents a read considers, and which of their fields it gives. Immutable. */
public final class Selection {
  private static final Selection ALL = new Selection(null, null, null, false);

  final String filter;
  final Table params;
  private final String[] outputFields;
  private final boolean includeVectors;

  private Selection(String filter, Table params, String[] outputFields, boolean includeVectors) {
    this.filter = filter;
    this.params = params;
    this.outputFields = outputFields;
    this.includeVectors = includeVectors;
  }

  /** Every document, with its scalar and array fields. */
  public static Selection all() {
    return ALL;
  }

  public static Selection where(String filter) {
    return where(filter, Collections.emptyMap());
  }

  /** {@code params} has the value of each {@code :name} in the filter. */
  public static Selection where(String filter, Map<String, ?> params) {
    return new Selection(
        Objects.requireNonNull(filter, "filter"), Table.ofRow(params), null, false);
  }

  public Selection withFields(String... names) {
    return new Selection(filter, params, names.clone(), includeVectors);
  }

  public Selection withVectors() {
    return new Selection(filter, params, outputFields, true);
  }
}
