package io.nearmost;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A nearmost_column, with its numbers little-endian and its texts back to back. */
final class Column {
  /** In the order of nearmost_type. */
  enum Type {
    BOOL,
    INT32,
    INT64,
    UINT32,
    UINT64,
    FLOAT,
    DOUBLE,
    STRING,
    BINARY,
    TIMESTAMP,
    DENSE,
    SPARSE
  }

  static final byte PRESENT = 0;
  static final byte NULL = 1;
  static final byte ABSENT = 2;

  private static final Type[] TYPES = Type.values();

  final String name;
  private final int type;
  private final int dimension;
  private final byte[] values;
  private final long[] lengths;
  private final long[] offsets;
  private final int[] coordinates;
  private final byte[] states;

  Column(String name, int type, int dimension, byte[] values, long[] lengths, long[] offsets,
      int[] coordinates, byte[] states) {
    this.name = name;
    this.type = type;
    this.dimension = dimension;
    this.values = values;
    this.lengths = lengths;
    this.offsets = offsets;
    this.coordinates = coordinates;
    this.states = states;
  }

  List<Object> decode(int rows) {
    ByteBuffer bytes = ByteBuffer.wrap(values).order(ByteOrder.LITTLE_ENDIAN);
    List<Object> decoded = new ArrayList<>(rows);
    for (int row = 0; row < rows; row++) {
      Object value = offsets == null ? next(bytes, row, dimension) : nextRun(bytes, row);
      decoded.add(states == null || states[row] == PRESENT ? value : null);
    }
    return decoded;
  }

  private Object nextRun(ByteBuffer bytes, int row) {
    int begin = (int) offsets[row];
    int end = (int) offsets[row + 1];
    if (TYPES[type] == Type.SPARSE) {
      int[] own = begin == end ? new int[0] : Arrays.copyOfRange(coordinates, begin, end);
      return new SparseVector(own, (float[]) next(bytes, begin, own.length));
    }
    List<Object> elements = new ArrayList<>();
    for (int entry = begin; entry < end; entry++) elements.add(next(bytes, entry, 0));
    return elements;
  }

  private Object next(ByteBuffer bytes, int entry, int floatCount) {
    switch (TYPES[type]) {
      case BOOL:
        return bytes.get() != 0;
      case INT32:
        return bytes.getInt();
      case INT64:
        return bytes.getLong();
      case UINT32:
        return Integer.toUnsignedLong(bytes.getInt());
      case UINT64:
        return new BigInteger(Long.toUnsignedString(bytes.getLong()));
      case FLOAT:
        return bytes.getFloat();
      case DOUBLE:
        return bytes.getDouble();
      case TIMESTAMP:
        return Instant.EPOCH.plus(bytes.getLong(), ChronoUnit.MICROS);
      case STRING:
      case BINARY:
        byte[] text = new byte[(int) lengths[entry]];
        bytes.get(text);
        return TYPES[type] == Type.BINARY ? text : new String(text, StandardCharsets.UTF_8);
      default:
        float[] floats = new float[floatCount];
        for (int i = 0; i < floatCount; i++) floats[i] = bytes.getFloat();
        return floats;
    }
  }
}
