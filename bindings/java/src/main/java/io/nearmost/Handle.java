package io.nearmost;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** Owns a native object, and lends its address only while it cannot be freed. */
final class Handle {
  /** How many threads may use the object at once. */
  enum Users { ONE, MANY }

  private final String name;
  private final LongConsumer free;
  private final ReadWriteLock locks = new ReentrantReadWriteLock();
  private final Lock forUse;
  // A call from one of these threads comes from a callback, and could wait for itself.
  private final Set<Thread> inside = ConcurrentHashMap.newKeySet();
  private volatile long address;

  /** {@code open} may pass the handle to the callbacks that it sets up. */
  Handle(String name, Users users, LongConsumer free, ToLongFunction<Handle> open) {
    this.name = name;
    this.free = free;
    forUse = users == Users.MANY ? locks.readLock() : locks.writeLock();
    address = open.applyAsLong(this);
  }

  <T> T get(LongFunction<T> call) {
    return holding(forUse, () -> call.apply(openAddress()));
  }

  void run(LongConsumer call) {
    get(open -> {
      call.accept(open);
      return null;
    });
  }

  /** Makes a last call, and frees the object even if that fails. */
  <T> T consume(LongFunction<T> call) {
    return holding(locks.writeLock(), () -> {
      try {
        return call.apply(openAddress());
      } finally {
        release(open -> {});
      }
    });
  }

  void close() {
    close(open -> {});
  }

  /** Does nothing if it is closed already. */
  void close(LongConsumer lastCall) {
    holding(locks.writeLock(), () -> {
      release(lastCall);
      return null;
    });
  }

  /** Runs a callback, which may come on one of the library's own threads. */
  void callBack(Runnable callback) {
    boolean isNew = inside.add(Thread.currentThread());
    try {
      callback.run();
    } finally {
      if (isNew) inside.remove(Thread.currentThread());
    }
  }

  private long openAddress() {
    if (address == 0) throw new IllegalStateException("the " + name + " is closed");
    return address;
  }

  private void release(LongConsumer lastCall) {
    long open = address;
    if (open == 0) return;
    address = 0;
    try {
      lastCall.accept(open);
    } finally {
      free.accept(open);
    }
  }

  private <T> T holding(Lock lock, Supplier<T> body) {
    if (!inside.add(Thread.currentThread())) {
      throw new IllegalStateException("the " + name + " cannot be used from its own callback");
    }
    lock.lock();
    try {
      return body.get();
    } finally {
      lock.unlock();
      inside.remove(Thread.currentThread());
    }
  }
}
