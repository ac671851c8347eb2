package io.nearmost;

import io.nearmost.Column.Type;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Makes a column of one field of some documents. Their values decide its type. */
final class ColumnEncoder {
  private final String name;
  // Each row's value, or its elements. A row that has none holds a null, unless there are offsets.
  private final List<Object> entries = new ArrayList<>();
  private final LongStream.Builder lengths = LongStream.builder();
  private final IntStream.Builder coordinates = IntStream.builder();
  private ByteBuffer bytes = ByteBuffer.allocate(0);

  private ColumnEncoder(String name) {
    this.name = name;
  }

  static Column encode(String name, List<? extends Map<String, ?>> documents) {
    return new ColumnEncoder(name).encode(documents);
  }

  private Column encode(List<? extends Map<String, ?>> documents) {
    Object[] values = documents.stream().map(document -> document.get(name)).toArray();
    boolean hasOffsets = Arrays.stream(values).anyMatch(ColumnEncoder::isRun);
    byte[] states = new byte[values.length];
    long[] offsets = new long[values.length + 1];
    for (int row = 0; row < values.length; row++) {
      if (values[row] == null) {
        states[row] = documents.get(row).containsKey(name) ? Column.NULL : Column.ABSENT;
      }
      offsets[row + 1] = offsets[row] + (hasOffsets ? addRun(values[row]) : addScalar(values[row]));
    }
    Type type = commonType();
    for (Object entry : entries) put(type, entry);
    boolean isVector = type == Type.DENSE || type == Type.SPARSE;
    if (isVector && Arrays.stream(values).anyMatch(value -> value instanceof Collection)) {
      throw refusal("an array holds scalars, not vectors");
    }
    return new Column(name, type.ordinal(), 0, Arrays.copyOf(bytes.array(), bytes.position()),
        lengths.build().toArray(), hasOffsets ? offsets : null, coordinates.build().toArray(),
        states);
  }

  private static boolean isRun(Object value) {
    return value instanceof Collection || value instanceof float[] || value instanceof SparseVector;
  }

  private int addScalar(Object value) {
    entries.add(value);
    return 1;
  }

  private int addRun(Object value) {
    if (value == null) return 0;
    if (!isRun(value)) throw refusal("a " + typeOf(value) + " is among arrays or vectors");
    if (value instanceof Collection) {
      List<Object> elements = new ArrayList<>((Collection<?>) value);
      if (elements.contains(null)) throw refusal("an array cannot hold a null");
      entries.addAll(elements);
      return elements.size();
    }
    entries.add(value);
    return value instanceof float[] ? ((float[]) value).length : ((SparseVector) value).size();
  }

  private Type commonType() {
    Type common = null;
    for (Object entry : entries) {
      if (entry == null) continue;
      Type type = typeOf(entry);
      if (common != null && common != type && !(isNumber(common) && isNumber(type))) {
        throw refusal("it mixes " + common + " and " + type + " values");
      }
      // Numbers widen in the order of their types.
      if (common == null || type.compareTo(common) > 0) common = type;
    }
    return common == null ? Type.BOOL : common;
  }

  private static boolean isNumber(Type type) {
    return type == Type.INT64 || type == Type.UINT64 || type == Type.DOUBLE;
  }

  private Type typeOf(Object value) {
    if (value instanceof Boolean) return Type.BOOL;
    if (value instanceof Long || value instanceof Integer || value instanceof Short
        || value instanceof Byte) {
      return Type.INT64;
    }
    if (value instanceof BigInteger) {
      return ((BigInteger) value).bitLength() < Long.SIZE ? Type.INT64 : Type.UINT64;
    }
    if (value instanceof Double || value instanceof Float) return Type.DOUBLE;
    if (value instanceof String) return Type.STRING;
    if (value instanceof byte[]) return Type.BINARY;
    if (value instanceof Instant) return Type.TIMESTAMP;
    if (value instanceof float[]) return Type.DENSE;
    if (value instanceof SparseVector) return Type.SPARSE;
    throw refusal("a " + value.getClass().getTypeName() + " is none of Boolean, a number, String, "
        + "byte[], Instant, a Collection of those, float[] and SparseVector");
  }

  // A null only keeps its place.
  private void put(Type type, Object entry) {
    if (type == Type.BOOL) {
      room(1).put((byte) (Boolean.TRUE.equals(entry) ? 1 : 0));
    } else if (type == Type.STRING || type == Type.BINARY) {
      byte[] text = entry instanceof byte[] ? (byte[]) entry
                                            : Utf8.encode(entry == null ? "" : (String) entry);
      room(text.length).put(text);
      lengths.add(text.length);
    } else if (type == Type.DENSE) {
      putFloats((float[]) entry);
    } else if (type == Type.SPARSE) {
      Arrays.stream(((SparseVector) entry).coordinates()).forEach(coordinates);
      putFloats(((SparseVector) entry).values());
    } else {
      room(Long.BYTES).putLong(entry == null ? 0 : bitsOf(type, entry));
    }
  }

  private void putFloats(float[] floats) {
    room((long) floats.length * Float.BYTES);
    for (float value : floats) bytes.putFloat(value);
  }

  private long bitsOf(Type type, Object entry) {
    if (type == Type.TIMESTAMP) {
      Instant time = (Instant) entry;
      return Math.addExact(
          Math.multiplyExact(time.getEpochSecond(), 1_000_000L), time.getNano() / 1000);
    }
    Number number = (Number) entry;
    if (type == Type.DOUBLE) return Double.doubleToRawLongBits(number.doubleValue());
    if (type == Type.UINT64) {
      BigInteger whole = new BigInteger(number.toString());
      if (whole.signum() < 0 || whole.bitLength() > Long.SIZE) {
        throw refusal(whole + " and the other values fit no one type of 64 bits");
      }
    }
    return number.longValue();
  }

  private ByteBuffer room(long size) {
    if (bytes.remaining() >= size) return bytes;
    long needed = bytes.position() + size;
    int most = Integer.MAX_VALUE - 8;
    if (needed > most) throw refusal("its values pass 2 GiB: write fewer documents at a time");
    ByteBuffer larger = ByteBuffer.allocate((int) Math.min(2 * needed, most));
    bytes = larger.order(ByteOrder.LITTLE_ENDIAN).put(bytes.array(), 0, bytes.position());
    return bytes;
  }

  private NearmostException refusal(String reason) {
    return NearmostException.invalid("field '" + name + "': " + reason);
  }
}
