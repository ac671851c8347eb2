package io.nearmost;

import static io.nearmost.Support.*;
import static org.junit.Assert.*;

import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Closing, threads and failing callbacks, none of which may crash or hang the VM. */
public class SafetyTest {
  private static final byte[] FILE = file("ivf_flat");
  private static final VectorSearchParams PARAMS = new VectorSearchParams(1, 4);

  @Rule public final Timeout unlessHung = Timeout.seconds(120);

  private final Input input = new Input(FILE);
  // With no cache, every search reads.
  private final VectorIndexReader reader = new VectorIndexReader(input, 0);

  private long nearestTo(int row) {
    return reader.search(rows(row, 1), PARAMS).ids()[0] - FIRST_ID;
  }

  private static CompletableFuture<Void> onNewThread(Runnable body) {
    return CompletableFuture.runAsync(body, task -> new Thread(task).start());
  }

  @Test
  public void closeWaitsForARunningSearch() throws InterruptedException {
    CountDownLatch reading = new CountDownLatch(1);
    Semaphore mayGoOn = new Semaphore(0);
    input.onRead = () -> {
      reading.countDown();
      mayGoOn.acquireUninterruptibly();
      mayGoOn.release();
    };
    CompletableFuture<Void> search = onNewThread(() -> assertEquals(3, nearestTo(3)));
    reading.await();
    Thread closer = new Thread(reader::close);
    closer.start();
    while (closer.getState() != Thread.State.WAITING) assertTrue(closer.isAlive());
    mayGoOn.release();
    search.join();
    closer.join();
    assertThrows(IllegalStateException.class, () -> nearestTo(3));
    assertThrows(IllegalStateException.class, reader::metadata);
  }

  @Test
  public void searchesOverlapOnOneReader() {
    Phaser bothReading = new Phaser(2) {
      @Override
      protected boolean onAdvance(int phase, int parties) {
        return true;
      }
    };
    input.onRead = bothReading::arriveAndAwaitAdvance;
    CompletableFuture<Void> other = onNewThread(() -> assertEquals(1, nearestTo(1)));
    assertEquals(2, nearestTo(2));
    other.join();
  }

  @Test
  public void aSearchThatRacesCloseIsRightOrRefused() throws InterruptedException {
    CountDownLatch searches = new CountDownLatch(200);
    List<CompletableFuture<Void>> threads = new ArrayList<>();
    while (threads.size() < 4) {
      threads.add(onNewThread(() -> assertThrows(IllegalStateException.class, () -> {
        for (int row = 0;; row = (row + 1) % COUNT, searches.countDown()) {
          assertEquals(row, nearestTo(row));
        }
      })));
    }
    searches.await();
    reader.close();
    threads.forEach(CompletableFuture::join);
  }

  @Test
  public void whatAnInputThrowsReachesTheCallerAndLeavesTheReaderUsable() {
    Error thrown = new StackOverflowError();
    input.onRead = () -> {
      throw thrown;
    };
    CallContext many = new CallContext().withThreads(4);
    assertSame(thrown,
        assertThrows(Error.class, () -> many.run(() -> reader.searchBatch(DATA, COUNT, PARAMS))));
    assertSame(thrown, assertThrows(Error.class, () -> new VectorIndexReader(input)));
    assertRejects("pread changed", () -> new VectorIndexReader((at, into) -> into[0] = null));
    input.onRead = () -> {};
    assertEquals(5, nearestTo(5));
  }

  @Test
  public void theLibrarysOwnThreadsCallBackToo() {
    Input graph = new Input(file("hnsw"));
    VectorIndexReader cold = new VectorIndexReader(graph, 0);
    Thread caller = Thread.currentThread();
    graph.onRead = () -> {
      // The caller dawdles, so that a helper gets work.
      if (Thread.currentThread() == caller) LockSupport.parkNanos(20_000_000);
      if (Thread.currentThread() != caller) cold.close();
    };
    VectorSearchParams wide = VectorSearchParams.graph(10, 200);
    assertThrows(IllegalStateException.class,
        () -> new CallContext().withThreads(4).run(() -> cold.searchBatch(DATA, COUNT, wide)));
    graph.onRead = () -> {};
    assertEquals(FIRST_ID, cold.search(rows(0, 1), wide).ids()[0]);
    cold.close();
  }

  @Test
  public void aCallbackCannotUseItsOwnObject() {
    input.onRead = reader::close;
    assertThrows(IllegalStateException.class, () -> nearestTo(0));
    input.onRead = () -> nearestTo(1);
    assertThrows(IllegalStateException.class, () -> nearestTo(0));
    input.onRead = () -> {};
    assertThrows(IllegalStateException.class, () -> reader.save(new Object() {
      void write(byte[] bytes) {
        reader.close();
      }
    }));
    assertEquals(0, nearestTo(0));
  }

  @Test
  public void aCheckedExceptionOfAnOutputIsTheCause() {
    IOException full = new IOException("no room");
    OutputStream output = new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        throw full;
      }
    };
    assertSame(
        full, assertFails(ErrorCode.UNAVAILABLE, "no room", () -> reader.save(output)).getCause());
  }

  @Test
  public void aClosedFilterIsRefused() {
    IdFilter filter = IdFilter.of(FIRST_ID);
    filter.close();
    assertThrows(
        IllegalStateException.class, () -> reader.search(rows(0, 1), PARAMS.withFilter(filter)));
  }
}
