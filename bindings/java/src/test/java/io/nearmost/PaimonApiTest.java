package io.nearmost;

import static io.nearmost.Support.*;
import static org.junit.Assert.*;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import org.junit.Test;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/** What a program written for Apache Paimon's library relies on. */
public class PaimonApiTest {
  private static final byte[] FILE = file("ivf_flat");
  private static final VectorSearchParams PARAMS = new VectorSearchParams(10, 16);

  @Test
  public void eachTypeIsWrittenDescribedAndSearched() {
    for (String type : new String[] {"ivf_flat", "ivf_sq", "ivf_pq", "ivf_rq"}) {
      try (VectorIndexReader reader = new VectorIndexReader(new Input(file(type)))) {
        VectorIndexMetadata metadata = reader.metadata();
        assertEquals(Arrays.<Object>asList(type, "l2", DIMENSION, 16, (long) COUNT),
            Arrays.<Object>asList(reader.indexType(), metadata.metric(), reader.dimension(),
                metadata.nlist(), reader.totalVectors()));
        assertEquals(type.equals("ivf_pq") ? 4 : 0, metadata.pqM());
        assertEquals(type.matches("ivf_(sq|pq)") ? 8 : 0, metadata.pqBits());
        assertEquals(type.equals("ivf_rq") ? 4 : 0, metadata.rqBits());

        reader.warmupQueries(rows(0, 2), 2, 0);
        VectorSearchBatchResult batch = reader.searchBatch(rows(0, 5), 5, PARAMS);
        for (int i = 0; i < 5; i++) {
          VectorSearchResult single = reader.search(rows(i, 1), PARAMS);
          assertEquals(FIRST_ID + i, single.ids()[0]);
          assertArrayEquals(single.ids(), batch.idsForQuery(i));
          assertArrayEquals(single.distances(), batch.distancesForQuery(i), 0);
        }
        assertThrows(RuntimeException.class, reader::readPlan);
        assertThrows(RuntimeException.class, () -> reader.calibrateSearchWidth(rows(0, 1), 1, 1));
      }
    }
  }

  @Test
  public void batchesGiveTheFileOfOneCallToAnyObjectWithWrite() {
    Map<String, String> options = options(
        "index.type=ivf_flat", "metric=l2", " dimension = 16 ", "expected-vector-count=" + COUNT);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    int half = COUNT / 2;
    try (VectorIndexTrainer trainer = VectorIndexTrainer.create(options)) {
      assertEquals(DIMENSION, trainer.dimension());
      trainer.addTrainingVectors(rows(0, half), half).addTrainingVectors(rows(half, half), half);
      try (VectorIndexWriter writer = new VectorIndexWriter(trainer.finishTraining())) {
        assertEquals(DIMENSION, writer.dimension());
        writer.addVectors(Arrays.copyOf(IDS, half), rows(0, half), half);
        writer.writeIndex(new ByteArrayOutputStream());
        writer.addVectors(Arrays.copyOfRange(IDS, half, COUNT), rows(half, half), half);
        writer.writeIndex(new Object() {
          void write(byte[] more) throws IOException {
            bytes.write(more);
          }
        });
        assertRejects("write(byte[])", () -> writer.writeIndex(new Object()));
        assertRejects("1 ids for 2 rows", () -> writer.addVectors(new long[1], rows(0, 2), 2));
        assertThrows(NullPointerException.class, () -> writer.writeIndex(null));
      }
    }
    assertArrayEquals(FILE, bytes.toByteArray());
  }

  @Test
  public void filterBytesComeFromRoaringBitmap() throws IOException {
    Roaring64NavigableMap allowed = new Roaring64NavigableMap();
    allowed.addLong(5);
    allowed.addRange(FIRST_ID + 100, FIRST_ID + 108);
    allowed.runOptimize();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    allowed.serializePortable(new DataOutputStream(bytes));
    VectorSearchParams params =
        VectorSearchParams.automatic(9).withMaxInitialFilterExpansionFactor(2);

    try (VectorIndexReader reader = new VectorIndexReader(new Input(FILE))) {
      VectorSearchResult result = reader.search(rows(0, 1), params, bytes.toByteArray());
      assertArrayEquals(Arrays.copyOfRange(IDS, 100, 108),
          Arrays.stream(result.ids()).limit(8).sorted().toArray());
      assertEquals(-1, result.ids()[8]);
      assertEquals(Float.MAX_VALUE, result.distances()[8], 0);
      assertEquals(-1, reader.searchBatch(rows(0, 2), 2, params, new byte[8]).ids()[0]);
      assertThrows(NearmostException.class, () -> reader.search(rows(0, 1), params, new byte[0]));
      assertThrows(NullPointerException.class, () -> reader.search(rows(0, 1), params, null));
    }
  }

  @Test
  public void noFileThatPaimonCannotReadIsMadeUnasked() {
    for (String type :
        new String[] {"index.type=diskann", "index_type= diskann ", "type=diskann"}) {
      assertFails(ErrorCode.NOT_SUPPORTED, "nearmost_diskann",
          () -> VectorIndexTrainer.train(options(type, "metric=l2"), DATA, COUNT));
    }
    assertRejects("index.type", () -> VectorIndexTrainer.train(options("metric=l2"), DATA, COUNT));
  }

  @Test
  public void ourDiskannIsBuiltUnderItsOwnName() {
    try (VectorIndexReader reader = new VectorIndexReader(new Input(file("nearmost_diskann")))) {
      assertEquals("nearmost_diskann", reader.indexType());
      assertTrue(reader.metadata().diskAnnMaxDegree() > 0);
      reader.warmupQueries(rows(0, 2), 2, 20);
      VectorSearchResult result = reader.search(rows(3, 1), VectorSearchParams.diskAnn(1, 50));
      assertEquals(FIRST_ID + 3, result.ids()[0]);
    }
  }

  @Test
  public void finishingAndWritingCloseWhatTheyUse() {
    Map<String, String> options =
        options("index.type=ivf_flat", "metric=l2", "dimension=16", "nlist=2");
    VectorIndexTrainer empty = VectorIndexTrainer.create(options);
    assertFails(ErrorCode.FAILED_PRECONDITION, "no rows", empty::finishTraining);
    assertThrows(IllegalStateException.class, empty::dimension);

    VectorIndexTraining training = VectorIndexTrainer.train(options, DATA, COUNT);
    VectorIndexWriter writer = new VectorIndexWriter(training);
    assertThrows(IllegalStateException.class, () -> new VectorIndexWriter(training));
    training.close();
    writer.close();
    writer.close();
    assertThrows(IllegalStateException.class, () -> writer.addVectors(IDS, DATA, COUNT));
  }

  @Test
  public void theInputsRangeLimitIsKept() {
    Input input = new Input(FILE) {
      @Override
      public long maxRangesPerRead() {
        return 3;
      }
    };
    try (VectorIndexReader reader = new VectorIndexReader(input, 0)) {
      assertTrue(reader.search(rows(0, 1), PARAMS).stats().bytesRead() > 0);
    }
    assertTrue(input.mostRanges <= 3);
    assertRejects("preferredReadWindowBytes", () -> new VectorIndexReader(new Input(FILE) {
      @Override
      public long preferredReadWindowBytes() {
        return -1;
      }
    }));
  }

  @Test
  public void badArgumentsHavePaimonsExceptions() {
    Map<String, String> options = options("index.type=ivf_flat", "metric=l2");
    Class<IllegalArgumentException> illegal = IllegalArgumentException.class;
    assertThrows(NullPointerException.class, () -> VectorIndexTrainer.create(null));
    assertThrows(NullPointerException.class, () -> new VectorIndexWriter(null));
    assertThrows(illegal, () -> VectorIndexTrainer.train(options, DATA, 0));
    assertThrows(illegal, () -> VectorIndexTrainer.train(options, DATA, 7));
    assertThrows(illegal, () -> new VectorIndexReader(new Input(FILE), -1));
    assertThrows(illegal, () -> PARAMS.withIvfPqBatchTableReuse("often"));
    assertThrows(illegal, () -> PARAMS.withIvfPqBatchTableReuse((String) null));
    assertThrows(illegal, () -> PARAMS.withIvfPqBatchTableReuseMaxBytes(0));
    assertThrows(illegal, () -> PARAMS.withMaxInitialFilterExpansionFactor(0));
    assertThrows(IllegalStateException.class, () -> PARAMS.withMaxInitialFilterExpansionFactor(2));
    assertThrows(illegal, () -> new VectorSearchResult(new long[1], new float[2]));
    assertThrows(illegal, () -> new VectorSearchBatchResult(new long[2], new float[2], 2, 2));
    assertEquals(IvfPqBatchTableReuseMode.ON,
        PARAMS.withIvfPqBatchTableReuse("oN").withLSearch(5).ivfPqBatchTableReuse());

    try (VectorIndexReader reader = new VectorIndexReader(new Input(FILE))) {
      float[] query = rows(0, 1);
      assertThrows(NullPointerException.class, () -> reader.search(null, PARAMS));
      assertThrows(illegal, () -> reader.warmupQueries(query, -1, 0));
      assertThrows(IndexOutOfBoundsException.class,
          () -> reader.searchBatch(query, 1, PARAMS).idsForQuery(1));
      assertRejects("dimension is 16", () -> reader.search(rows(0, 2), PARAMS));
      assertRejects("not 3 vectors", () -> reader.searchBatch(query, 3, PARAMS));
      assertRejects("nprobe", () -> reader.search(query, VectorSearchParams.ivf(1, 0)));
      assertRejects("list_size", () -> reader.search(query, VectorSearchParams.diskAnn(1, 5)));
      for (int k : new int[] {-1, 0, Integer.MAX_VALUE}) {
        assertRejects("k must be", () -> reader.search(query, VectorSearchParams.automatic(k)));
      }
    }
  }

  @Test
  public void resultsAreCopiedInAndOut() {
    long[] ids = {1};
    VectorSearchResult result = new VectorSearchResult(ids, new float[1]);
    ids[0] = 2;
    result.ids()[0] = 3;
    assertEquals(1, result.ids()[0]);
  }
}
