package io.nearmost;

import static io.nearmost.Support.*;
import static java.util.Arrays.asList;
import static java.util.Collections.emptyList;
import static java.util.Collections.singletonList;
import static java.util.Collections.singletonMap;
import static org.junit.Assert.*;

import java.io.File;
import java.math.BigInteger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class CollectionTest {
  private static final Selection ALL = Selection.all();
  private static final VectorQuery NEAR_ZERO = VectorQuery.of("v", new float[] {0}, 3);

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private VectorCollection books;

  private static Map<String, Object> document(Object... namesAndValues) {
    Map<String, Object> document = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      document.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    return document;
  }

  private static SparseVector term(int coordinate, float weight) {
    return new SparseVector(new int[] {coordinate}, new float[] {weight});
  }

  private static List<Object> keys(List<Hit> hits) {
    return hits.stream().map(Hit::key).collect(Collectors.toList());
  }

  private String path(String name) {
    return new File(folder.getRoot(), name).getPath();
  }

  @Before
  public void create() {
    books = VectorCollection.create(
        path("books"), "year:int32,nullable", "v:dense,dimension=1,metric=l2", "terms:sparse");
    books.insert(asList(document("key", "a", "year", 1, "v", new float[] {1}, "terms", term(7, 1)),
        document("key", "b", "year", 1, "v", new float[] {2}, "terms", term(7, 2)),
        document("key", "c", "year", 2, "v", new float[] {4}, "terms", term(7, 9))));
  }

  @After
  public void close() {
    books.close();
  }

  @Test
  public void everyTypeComesBackAsItWasWritten() {
    Map<String, Object> values = document("bool", true, "int32", -1, "int64", Long.MIN_VALUE,
        "uint32", 4_000_000_000L, "uint64", BigInteger.ONE.shiftLeft(63), "float", 1.5f, "double",
        0.1, "string", "a\0\ud83e\udded", "binary", new byte[] {0, -1}, "timestamp",
        Instant.parse("1960-01-02T03:04:05.678901Z"), "sparse", term(-1, 2));
    Map<String, Object> full = new LinkedHashMap<>(values);
    values.forEach((type, value) -> {
      books.addField(type + ":" + type + ",nullable");
      if (value instanceof SparseVector) return;
      books.addField(type + "s:" + type + "[],nullable");
      full.put(type + "s", asList(value, value));
    });
    full.putAll(document("key", "b", "strings", emptyList()));
    books.update(asList(document("key", "a"), full, document("key", "c", "year", null)));

    List<Hit> hits = books.fetch(asList("a", "missing", "b", "c"), ALL.withVectors());
    assertNull(hits.get(1));
    assertEquals(1, hits.get(0).fields().get("year"));
    assertNull(hits.get(3).fields().get("year"));
    assertArrayEquals(new float[] {4}, (float[]) hits.get(3).fields().get("v"), 0);
    full.remove("key");
    full.forEach((name, value) -> {
      assertNull(name, hits.get(0).fields().get(name));
      Object read = hits.get(2).fields().get(name);
      assertTrue(name,
          value instanceof List
              ? Objects.deepEquals(((List<?>) value).toArray(), ((List<?>) read).toArray())
              : Objects.deepEquals(value, read));
    });
  }

  @Test
  public void queriesAreFilteredBatchedGroupedAndFused() {
    Selection first = Selection.where("year IN :years", singletonMap("years", asList(1, 5)));
    List<Hit> hits = books.query(NEAR_ZERO, first.withFields());
    assertEquals(asList("a", "b"), keys(hits));
    assertEquals(4, hits.get(1).distance(), 0);
    assertTrue(hits.get(1).fields().isEmpty());

    VectorQuery stored = VectorQuery.ofKeys("v", asList("c", "a"), 2).withOption("radius", 1);
    List<List<Hit>> lists = books.queryBatch(stored, first);
    assertEquals(asList(emptyList(), asList("a", "b")), asList(lists.get(0), keys(lists.get(1))));

    hits = books.groupByQuery(VectorQuery.of("v", new float[] {0}, 1), "year", 5, ALL);
    assertEquals(asList("a", "c"), keys(hits));
    assertEquals(2, hits.get(1).group());

    List<VectorQuery> branches = asList(NEAR_ZERO, VectorQuery.of("terms", term(7, 1), 1));
    assertEquals(asList("c", "a"), keys(books.multiQuery(branches, 2, ALL)));
    assertEquals(1.0 / 4 + 1.0 / 2, books.multiQuery(branches, 1, 1, ALL).get(0).score(), 1e-9);
    assertEquals(asList("a"), keys(books.multiQuery(branches, 1, new double[] {1, 0}, ALL)));
    assertRejects("weights", () -> books.multiQuery(branches, 1, new double[1], ALL));
  }

  @Test
  public void aBadRowFailsAloneAndIsListed() {
    List<Map<String, Object>> documents =
        asList(document("key", "d", "v", new float[2], "terms", term(1, 1)),
            document("key", "e", "v", new float[1], "terms", term(1, 1)),
            document("key", "a", "v", new float[1], "terms", term(1, 1)));
    BatchException error = assertThrows(BatchException.class, () -> books.insert(documents));
    assertEquals(1, error.count());
    assertEquals(asList(0, 2), new ArrayList<>(error.failures().keySet()));
    assertEquals(ErrorCode.ALREADY_EXISTS, error.failures().get(2).code());
    assertEquals(4, books.size());

    assertRejects("mixes", () -> books.delete(asList("a", 1)));
    assertRejects("int[]", () -> books.upsert(singletonList(document("year", new int[1]))));
    assertRejects("not vectors",
        () -> books.upsert(singletonList(document("v", singletonList(new float[1])))));
    assertEquals(0, books.upsert(emptyList()));
    assertEquals(4, books.size());
  }

  @Test
  public void aScanSeesOneStateWhileItsVisitorWrites() {
    List<Hit> seen = new ArrayList<>();
    books.scan(ALL, hit -> {
      seen.add(hit);
      books.delete(asList("c"));
    });
    assertEquals(asList("a", "b", "c"), keys(seen));
    assertEquals(2, books.deleteByFilter(Selection.where("year = 1")));
    assertRejects("empty", () -> books.deleteByFilter(ALL));
  }

  @Test
  public void upkeepLastsThroughReopening() {
    try (
        VectorCollection reader = VectorCollection.open(path("books"), options("read_only=true"))) {
      books.delete(asList("a"));
      books.createIndex("v", options("type=hnsw"));
      books.createIndex("year", options("type=invert"));
      books.dropIndex("year");
      books.flush();
      books.optimize();
      books.verify();
      reader.refresh();
      assertEquals(2, reader.size());
    }
    assertEquals("1", books.stats().get("index_completeness.v"));
    books.backup(path("copy"));
    List<String> schema = books.schema();
    books.destroy();
    assertFalse(new File(path("books")).exists());
    assertThrows(IllegalStateException.class, books::size);

    try (VectorCollection copy = VectorCollection.open(path("copy"));
        VectorCollection alike =
            VectorCollection.create(path("alike"), schema, options("name=x"))) {
      assertEquals(asList("b", "c"), keys(copy.query(NEAR_ZERO.withOption("ef", 8), ALL)));
      assertEquals(copy.schema(), alike.schema());
      assertEquals("x", alike.stats().get("name"));
    }
  }
}
