package io.nearmost;

import java.util.Arrays;

/** What one query cost. In a batch, a read counts for the first query that needed it. */
public final class SearchStats {
  /** The size of a nearmost_stats, whose members these are. */
  static final int LONGS = 8;

  private final long[] members;

  SearchStats(long[] all, int query) {
    members = Arrays.copyOfRange(all, query * LONGS, (query + 1) * LONGS);
  }

  /** Such as "scan", "lists" or "graph". */
  public String plan() {
    return Native.constantText(members[0]);
  }

  /** What the width's recall was measured on: "nothing", "rows" or "queries". */
  public String calibration() {
    return Native.constantText(members[1]);
  }

  /** The nprobe, ef or list size used in the end. */
  public long width() {
    return members[2];
  }

  public long rowsScanned() {
    return members[3];
  }

  /** The scanned rows whose stored vector was read. */
  public long rowsScored() {
    return members[4];
  }

  public long bytesRead() {
    return members[5];
  }

  public long readRequests() {
    return members[6];
  }

  public long readRounds() {
    return members[7];
  }
}
