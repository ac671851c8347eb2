package io.nearmost;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A document that a read gave. */
public final class Hit {
  private final Object key;
  private final long docId;
  private final float distance;
  private final double score;
  private final Object group;
  private final Map<String, Object> fields;

  private Hit(Map<String, Object> row) {
    key = row.remove("key");
    docId = ((BigInteger) row.get("$doc_id")).longValue();
    distance = (Float) row.getOrDefault("$distance", Float.NaN);
    score = (Double) row.getOrDefault("$score", Double.NaN);
    group = row.get("$group");
    row.keySet().removeIf(name -> name.startsWith("$"));
    fields = Collections.unmodifiableMap(row);
  }

  /** Null stands for a key that was not found. */
  static List<Hit> of(Table table) {
    List<Hit> hits = new ArrayList<>();
    for (Map<String, Object> row : table.rows()) {
      hits.add(row.get("key") == null ? null : new Hit(row));
    }
    return hits;
  }

  /** A String or a Long. */
  public Object key() {
    return key;
  }

  public long docId() {
    return docId;
  }

  /** NaN unless it comes from {@code query} or {@code groupByQuery}. */
  public float distance() {
    return distance;
  }

  /** NaN unless it comes from {@code multiQuery}. */
  public double score() {
    return score;
  }

  /** From {@code groupByQuery}, the value of the field that it grouped by. */
  public Object group() {
    return group;
  }

  public Map<String, Object> fields() {
    return fields;
  }

  @Override
  public String toString() {
    return "Hit(" + key + ", " + fields + ")";
  }
}
