package io.nearmost;

import java.util.function.LongFunction;
import java.util.function.LongSupplier;

/** The ids that a search may return, prepared once for many searches on any index and thread. */
public final class IdFilter implements AutoCloseable {
  private final Handle handle;

  private IdFilter(LongSupplier make) {
    handle = new Handle("filter", Handle.Users.MANY, Native::filterFree, self -> make.getAsLong());
  }

  public static IdFilter of(long... ids) {
    return new IdFilter(() -> Native.filterOfIds(ids, ids.length));
  }

  /** From the portable serialisation of a {@code Roaring64NavigableMap}. */
  public static IdFilter ofRoaring(byte[] bytes) {
    return new IdFilter(() -> Native.filterOfRoaring(bytes, bytes.length));
  }

  /** A null filter has the address 0. */
  static <T> T lend(IdFilter filter, LongFunction<T> call) {
    return filter == null ? call.apply(0) : filter.handle.get(call);
  }

  @Override
  public void close() {
    handle.close();
  }
}
