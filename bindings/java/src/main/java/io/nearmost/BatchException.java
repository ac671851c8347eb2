package io.nearmost;

import java.util.Collections;
import java.util.SortedMap;
import java.util.TreeMap;

/** Some rows of a write failed, and all the others were applied. Its code is the first one's. */
public final class BatchException extends NearmostException {
  private static final long serialVersionUID = 1;

  private final long count;
  private final TreeMap<Integer, NearmostException> failures = new TreeMap<>();

  BatchException(long count, Table failed) {
    super(codeOf(failed, 0),
        failed.rowCount + " of the rows failed, first " + failed.column("message").get(0));
    this.count = count;
    for (int i = 0; i < failed.rowCount; i++) {
      failures.put(((Long) failed.column("row").get(i)).intValue(),
          new NearmostException(codeOf(failed, i), (String) failed.column("message").get(i)));
    }
  }

  /** The documents that were written or deleted. */
  public long count() {
    return count;
  }

  /** By row. */
  public SortedMap<Integer, NearmostException> failures() {
    return Collections.unmodifiableSortedMap(failures);
  }

  private static ErrorCode codeOf(Table failed, int i) {
    return ErrorCode.of((Integer) failed.column("status").get(i));
  }
}
