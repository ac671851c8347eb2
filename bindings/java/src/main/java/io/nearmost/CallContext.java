package io.nearmost;

import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * How calls may use the machine. It applies to those that this thread makes inside {@link #run} or
 * {@link #get}, and changes no result. Immutable.
 */
public final class CallContext {
  /** Called on the calling thread about 20 times a second. Throwing ends the call. */
  public interface ProgressListener {
    void onProgress(String stage, long done, long total);
  }

  private static final ThreadLocal<CallContext> CURRENT = new ThreadLocal<>();

  private final int threads;
  private final ProgressListener listener;
  private final BooleanSupplier isCancelled;
  private final boolean isWatched;

  public CallContext() {
    this(0, null, null);
  }

  private CallContext(int threads, ProgressListener listener, BooleanSupplier isCancelled) {
    this.threads = threads;
    this.listener = listener;
    this.isCancelled = isCancelled;
    isWatched = listener != null || isCancelled != null;
  }

  /** The most threads to use, the caller's included; 0 means one for each CPU. */
  public CallContext withThreads(int most) {
    Checks.atLeast(0, "threads", most);
    return new CallContext(most, listener, isCancelled);
  }

  public CallContext withProgress(ProgressListener progress) {
    return new CallContext(threads, Objects.requireNonNull(progress, "progress"), isCancelled);
  }

  /** Asked as often as progress is reported. True ends the call with {@code CANCELLED}. */
  public CallContext withCancellation(BooleanSupplier cancelled) {
    return new CallContext(threads, listener, Objects.requireNonNull(cancelled, "cancelled"));
  }

  public <T> T get(Supplier<T> calls) {
    CallContext outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return calls.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  public void run(Runnable calls) {
    get(() -> {
      calls.run();
      return null;
    });
  }

  /** Null outside any. */
  static CallContext current() {
    return CURRENT.get();
  }

  /** Whether to go on. */
  boolean report(String stage, long done, long total) {
    if (listener != null) listener.onProgress(stage, done, total);
    return isCancelled == null || !isCancelled.getAsBoolean();
  }
}
