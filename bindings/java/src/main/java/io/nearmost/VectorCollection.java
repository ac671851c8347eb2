package io.nearmost;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.ObjLongConsumer;

/**
 * A durable folder of documents. Any number of threads may call it at once. A document is a map
 * from field names to values, and its primary key is the field "key".
 */
public final class VectorCollection implements AutoCloseable {
  /** In the order of nearmost_change. */
  private enum Change { INSERT, UPSERT, UPDATE, DELETE }

  private static final int SCAN_ROWS = 1024;

  private final Handle handle;

  private VectorCollection(LongSupplier open) {
    handle = new Handle(
        "collection", Handle.Users.MANY, Native::collectionFree, self -> open.getAsLong());
  }

  /** A field is text such as "embedding:dense,dimension=384,metric=cosine,index=hnsw". */
  public static VectorCollection create(String folder, String... fields) {
    return create(folder, Arrays.asList(fields), Options.NONE);
  }

  public static VectorCollection create(
      String folder, List<String> fields, Map<String, String> options) {
    Objects.requireNonNull(folder, "folder");
    String[] texts = fields.toArray(new String[0]);
    return new VectorCollection(
        () -> Native.collectionCreate(folder, texts, Options.toList(options)));
  }

  public static VectorCollection open(String folder) {
    return open(folder, Options.NONE);
  }

  public static VectorCollection open(String folder, Map<String, String> options) {
    Objects.requireNonNull(folder, "folder");
    return new VectorCollection(
        () -> Native.collectionOpen(folder, Options.toList(options), CallContext.current()));
  }

  /** The fields in the form that {@code create} takes, the key first. */
  public List<String> schema() {
    Object[] fields = handle.get(Native::collectionSchema);
    return Arrays.asList(Arrays.copyOf(fields, fields.length, String[].class));
  }

  public long size() {
    return handle.get(Native::collectionSize);
  }

  public Map<String, String> stats() {
    return Options.fromList(handle.get(Native::collectionStats));
  }

  /** Like the other writes, it returns their count, or throws a {@link BatchException}. */
  public long insert(List<? extends Map<String, ?>> documents) {
    return write(Change.INSERT, Table.ofDocuments(documents));
  }

  public long upsert(List<? extends Map<String, ?>> documents) {
    return write(Change.UPSERT, Table.ofDocuments(documents));
  }

  /** A field that a document leaves out keeps its value. */
  public long update(List<? extends Map<String, ?>> documents) {
    return write(Change.UPDATE, Table.ofDocuments(documents));
  }

  public long delete(List<?> keys) {
    return write(Change.DELETE, Table.ofKeys(keys));
  }

  public long deleteByFilter(Selection where) {
    return handle.get(self -> Native.collectionDeleteByFilter(self, where.filter, where.params));
  }

  /** Null stands for a key that was not found. The selection must have no filter. */
  public List<Hit> fetch(List<?> keys, Selection selection) {
    Table table = Table.ofKeys(keys);
    return Hit.of(handle.get(self -> Native.collectionFetch(self, table, given(selection))));
  }

  /** Visits the documents of one state. The visitor may use the collection. */
  public void scan(Selection selection, Consumer<? super Hit> visitor) {
    long cursor = handle.get(self -> Native.collectionScan(self, given(selection)));
    try {
      List<Hit> hits;
      while (!(hits = Hit.of(Native.cursorNext(cursor, SCAN_ROWS))).isEmpty()) {
        hits.forEach(visitor);
      }
    } finally {
      Native.cursorFree(cursor);
    }
  }

  /** Nearest first. */
  public List<Hit> query(VectorQuery query, Selection selection) {
    if (query.count() != 1) throw NearmostException.invalid("a batch needs queryBatch");
    return queryBatch(query, selection).get(0);
  }

  /** A list for each of the query's vectors or keys. */
  public List<List<Hit>> queryBatch(VectorQuery query, Selection selection) {
    Table found = handle.get(self -> {
      return Native.collectionQuery(self, alone(query), given(selection), CallContext.current());
    });
    List<List<Hit>> lists = new ArrayList<>();
    while (lists.size() < query.count()) lists.add(new ArrayList<>());
    List<Hit> hits = Hit.of(found);
    for (int i = 0; i < hits.size(); i++) {
      lists.get(((Long) found.column("$query").get(i)).intValue()).add(hits.get(i));
    }
    return lists;
  }

  /** The best groups one after another, with at most the query's k in each. */
  public List<Hit> groupByQuery(
      VectorQuery query, String field, int groupCount, Selection selection) {
    Objects.requireNonNull(field, "field");
    return Hit.of(handle.get(self -> {
      return Native.collectionGroupByQuery(
          self, alone(query), field, groupCount, given(selection), CallContext.current());
    }));
  }

  /** Fuses the branches by reciprocal rank, highest score first. */
  public List<Hit> multiQuery(List<VectorQuery> branches, int k, Selection selection) {
    return fuse(branches, k, null, selection);
  }

  public List<Hit> multiQuery(
      List<VectorQuery> branches, int k, double rankConstant, Selection selection) {
    return fuse(branches, k, null, selection, Options.pair("rank_constant", rankConstant));
  }

  /** Fuses the branches by one weight each. */
  public List<Hit> multiQuery(
      List<VectorQuery> branches, int k, double[] weights, Selection selection) {
    return fuse(branches, k, Objects.requireNonNull(weights, "weights"), selection);
  }

  public void flush() {
    run((context, self) -> Native.collectionFlush(self, context));
  }

  public void optimize() {
    run((context, self) -> Native.collectionOptimize(self, context));
  }

  public void createIndex(String field, Map<String, String> options) {
    Objects.requireNonNull(field, "field");
    String[] list = Options.toBuildList(options);
    run((context, self) -> Native.collectionCreateIndex(self, field, list, context));
  }

  public void dropIndex(String field) {
    Objects.requireNonNull(field, "field");
    run((context, self) -> Native.collectionDropIndex(self, field, context));
  }

  /** It must be nullable. */
  public void addField(String field) {
    Objects.requireNonNull(field, "field");
    handle.run(self -> Native.collectionAddField(self, field));
  }

  /** Moves a read-only handle to the latest state. */
  public void refresh() {
    run((context, self) -> Native.collectionRefresh(self, context));
  }

  /** Reads every file afresh, and throws {@code DATA_LOSS} for the first damaged one. */
  public void verify() {
    run((context, self) -> Native.collectionVerify(self, context));
  }

  /** Copies the current state into a new or empty folder, while writes go on. */
  public void backup(String folder) {
    Objects.requireNonNull(folder, "folder");
    run((context, self) -> Native.collectionBackup(self, folder, context));
  }

  /** Closes it and removes its files. */
  public void destroy() {
    handle.consume(self -> {
      Native.collectionDestroy(self);
      return null;
    });
  }

  @Override
  public void close() {
    handle.close(Native::collectionClose);
  }

  private void run(ObjLongConsumer<CallContext> call) {
    handle.run(self -> call.accept(CallContext.current(), self));
  }

  private long write(Change change, Table documents) {
    long[] count = new long[1];
    Table failed =
        handle.get(self -> Native.collectionWrite(self, change.ordinal(), documents, count));
    if (failed != null) throw new BatchException(count[0], failed);
    return count[0];
  }

  private List<Hit> fuse(
      List<VectorQuery> branches, int k, double[] weights, Selection selection, String... options) {
    VectorQuery[] all = branches.stream().map(Objects::requireNonNull).toArray(VectorQuery[] ::new);
    if (weights != null && weights.length != all.length) {
      throw NearmostException.invalid(
          "there are " + weights.length + " weights for " + all.length + " branches");
    }
    return Hit.of(handle.get(self -> {
      return Native.collectionMultiQuery(
          self, all, all.length, k, weights, options, given(selection), CallContext.current());
    }));
  }

  private static VectorQuery[] alone(VectorQuery query) {
    return new VectorQuery[] {Objects.requireNonNull(query, "query")};
  }

  private static Selection given(Selection selection) {
    return Objects.requireNonNull(selection, "selection");
  }
}
