package io.nearmost;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A nearmost_table: documents cross to and from the native side by column. */
final class Table {
  final int rowCount;
  private final Column[] columns;
  private Map<String, List<Object>> decoded;

  Table(int rowCount, Column[] columns) {
    this.rowCount = rowCount;
    this.columns = columns;
  }

  static Table ofDocuments(List<? extends Map<String, ?>> given) {
    List<Map<String, ?>> documents = new ArrayList<>(given);
    Set<String> names = new LinkedHashSet<>();
    for (Map<String, ?> document : documents) names.addAll(document.keySet());
    return new Table(documents.size(),
        names.stream().map(name -> ColumnEncoder.encode(name, documents)).toArray(Column[] ::new));
  }

  static Table ofRow(Map<String, ?> row) {
    return ofDocuments(Collections.singletonList(row));
  }

  static Table ofKeys(List<?> keys) {
    List<Map<String, ?>> documents = new ArrayList<>();
    for (Object key : keys) documents.add(Collections.singletonMap("key", key));
    return new Table(documents.size(), new Column[] {ColumnEncoder.encode("key", documents)});
  }

  /** Null if there is no such column. */
  List<Object> column(String name) {
    return decoded().get(name);
  }

  List<Map<String, Object>> rows() {
    List<Map<String, Object>> rows = new ArrayList<>();
    for (int i = 0; i < rowCount; i++) {
      Map<String, Object> row = new LinkedHashMap<>();
      for (Column column : columns) row.put(column.name, column(column.name).get(i));
      rows.add(row);
    }
    return rows;
  }

  private Map<String, List<Object>> decoded() {
    if (decoded == null) {
      decoded = new LinkedHashMap<>();
      for (Column column : columns) decoded.put(column.name, column.decode(rowCount));
    }
    return decoded;
  }
}
