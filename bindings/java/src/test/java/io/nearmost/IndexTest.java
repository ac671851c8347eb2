package io.nearmost;

import static io.nearmost.Support.*;
import static org.junit.Assert.*;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class IndexTest {
  private static final VectorSearchParams NEAREST = VectorSearchParams.automatic(1);

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private static VectorIndex build(String type) {
    return VectorIndex.build(ROWS, null, options("type=" + type, "metric=l2"));
  }

  @Test
  public void everyTypeIsSavedOpenedAndSearchedToARecall() {
    Path path = folder.getRoot().toPath().resolve("index");
    // ivf_rabitq needs 64 dimensions, so four rows make one.
    Vectors rows = Vectors.dense(DATA, 4 * DIMENSION);
    float[] seventh = rows(4 * 7, 4);
    for (String type : "auto flat ivf ivf_rabitq hnsw vamana diskann".split(" ")) {
      try (
          VectorIndex index = VectorIndex.build(rows, null, options("type=" + type, "metric=l2"))) {
        index.add(Vectors.dense(seventh, seventh.length), new long[] {-5});
        index.save(path);
      }
      try (VectorIndexReader index = VectorIndexReader.open(path)) {
        assertTrue(index.verify());
        assertEquals(rows.count() + 1, index.totalVectors());
        assertArrayEquals(type, new long[] {-5, 7},
            index.search(seventh, VectorSearchParams.recall(2, 0.99)).ids());
      }
    }
  }

  @Test
  public void calibrationShowsInTheStatistics() {
    try (VectorIndexReader reader = new VectorIndexReader(new Input(file("ivf")))) {
      assertEquals("rows", reader.search(rows(0, 1), NEAREST).stats().calibration());
      assertTrue(reader.calibrateSearchWidth(rows(0, 200), 200, 10) > 1);
      assertEquals("queries", reader.search(rows(0, 1), NEAREST).stats().calibration());
      SearchStats stats = reader.search(rows(0, 1), VectorSearchParams.ivf(5, 2)).stats();
      assertEquals("lists", stats.plan());
      assertEquals(2, stats.width());
      assertTrue(stats.rowsScored() >= 5 && stats.rowsScanned() >= stats.rowsScored());
    }
  }

  @Test
  public void filtersOptionsAndGroupsApply() {
    try (VectorIndex index = build("flat"); IdFilter filter = IdFilter.of(3, 4)) {
      VectorSearchParams two = VectorSearchParams.automatic(2);
      assertArrayEquals(new long[] {4, 3}, index.search(rows(4, 1), two.withFilter(filter)).ids());
      assertArrayEquals(
          new long[] {4, -1}, index.search(rows(4, 1), two.withOption("radius", 1e-4)).ids());

      long[] labels = LongStream.range(0, COUNT).map(row -> row % 5).toArray();
      Map<Long, VectorSearchResult> groups =
          index.searchGroups(Vectors.dense(rows(4, 1), DIMENSION), labels, 3, two);
      assertEquals(3, groups.size());
      assertEquals(Long.valueOf(4), groups.keySet().iterator().next());
      groups.forEach((label, rows) -> {
        assertArrayEquals(
            new long[] {label, label}, Arrays.stream(rows.ids()).map(id -> id % 5).toArray());
      });
    }
  }

  @Test
  public void sparseVectorsAreSearched() {
    SparseVector first = new SparseVector(new int[] {-1, 4}, new float[] {1, 2});
    SparseVector second = new SparseVector(new int[] {4}, new float[] {3});
    try (VectorIndex index = VectorIndex.build(
             Vectors.sparse(first, second), new long[] {10, 20}, options("type=flat"))) {
      VectorSearchBatchResult result =
          index.searchBatch(Vectors.sparse(first), VectorSearchParams.automatic(2));
      assertArrayEquals(new long[] {20, 10}, result.ids());
      assertArrayEquals(new float[] {-6, -5}, result.distances(), 0);
      assertRejects("sparse", () -> index.search(new float[1], NEAREST));
    }
  }

  @Test
  public void givenCentroidsDecideTheLists() throws IOException {
    Map<String, String> options = options("index.type=ivf_flat", "metric=l2", "dimension=1");
    Map<String, float[]> model = Collections.singletonMap("centroids", new float[] {0, 10});
    String path = folder.newFile().getPath();
    try (VectorIndexWriter writer = new VectorIndexWriter(VectorIndexTraining.of(options, model))) {
      writer.addVectors(new long[] {1, 2}, new float[] {9, 1}, 2);
      writer.writeIndex(path);
    }
    try (VectorIndex index = VectorIndex.open(path, options("memory_budget=0"))) {
      assertFalse(index.verify());
      assertArrayEquals(new float[][] {{0}, {10}}, index.centroids());
      Map<String, Object> row = index.readList(1).get(0);
      assertEquals(1L, row.get("id"));
      assertArrayEquals(new float[] {9}, (float[]) row.get("vector"), 0);
    }
    assertTrue(VectorIndex.estimateSize(options, 1000) > 1000 * Float.BYTES);
  }

  @Test
  public void aContextReportsAndCancelsOnlyInsideItsBlock() {
    List<Boolean> finished = new ArrayList<>();
    CallContext watched =
        new CallContext().withProgress((stage, done, total) -> finished.add(done == total));
    watched.get(() -> build("hnsw")).close();
    assertTrue(finished.get(finished.size() - 1));

    assertFails(ErrorCode.CANCELLED, "build",
        () -> watched.withCancellation(() -> true).get(() -> build("hnsw")));
    CallContext failing = new CallContext().withProgress(
        (stage, done, total) -> { throw new ArithmeticException(); });
    assertThrows(ArithmeticException.class, () -> failing.get(() -> build("hnsw")));
    finished.clear();
    build("flat").close();
    assertTrue(finished.isEmpty());
  }

  @Test
  public void aNameIsNeverSilentlyChanged() {
    String name = folder.getRoot() + "/\u00e9\ud83e\udded";
    assertFails(ErrorCode.NOT_FOUND, name, () -> VectorIndex.open(name));
    assertRejects("NUL", () -> VectorIndex.open("a\0b"));
    assertRejects("surrogate", () -> VectorIndex.open("a\ud83e"));
    assertTrue(VectorIndex.libraryInfo().get("simd_level").matches("avx512|avx2|neon|portable"));
  }
}
