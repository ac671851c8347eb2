package io.nearmost;

import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** How many results to find, and how hard to look. Immutable. */
public final class VectorSearchParams {
  public static final long DEFAULT_IVF_PQ_BATCH_TABLE_REUSE_MAX_BYTES = 512L << 20;

  private static final String CAP = "max_initial_filter_expansion_factor";
  private static final String[] WIDTHS = {"recall", "nprobe", "ef", "list_size"};

  private final int topK;
  private final Map<String, String> options;
  private final String[] optionList;
  private final IdFilter filter;
  private final IvfPqBatchTableReuseMode reuse;
  private final long reuseBytes;

  public VectorSearchParams(int topK, int nprobe) {
    this(automatic(topK).withOption("nprobe", nprobe));
  }

  private VectorSearchParams(VectorSearchParams other) {
    this(other.topK, other.options, other.filter, other.reuse, other.reuseBytes);
  }

  private VectorSearchParams(int topK, Map<String, String> options, IdFilter filter,
      IvfPqBatchTableReuseMode reuse, long reuseBytes) {
    this.topK = topK;
    this.options = options;
    optionList = Options.toList(options);
    this.filter = filter;
    this.reuse = reuse;
    this.reuseBytes = reuseBytes;
  }

  /** The index chooses a width, and widens it until the result is full. */
  public static VectorSearchParams automatic(int topK) {
    return new VectorSearchParams(topK, Options.NONE, null, IvfPqBatchTableReuseMode.AUTO,
        DEFAULT_IVF_PQ_BATCH_TABLE_REUSE_MAX_BYTES);
  }

  /** The index works out the width that finds this share of the true neighbours, on average. */
  public static VectorSearchParams recall(int topK, double target) {
    return automatic(topK).withOption("recall", target);
  }

  public static VectorSearchParams ivf(int topK, int nprobe) {
    return new VectorSearchParams(topK, nprobe);
  }

  public static VectorSearchParams graph(int topK, int ef) {
    return automatic(topK).withOption("ef", ef);
  }

  public static VectorSearchParams diskAnn(int topK, int lSearch) {
    return automatic(topK).withLSearch(lSearch);
  }

  public int topK() {
    return topK;
  }

  public IvfPqBatchTableReuseMode ivfPqBatchTableReuse() {
    return reuse;
  }

  public long ivfPqBatchTableReuseMaxBytes() {
    return reuseBytes;
  }

  /** Any search option by its name, such as "radius" or "refine". */
  public VectorSearchParams withOption(String name, Object value) {
    Map<String, String> more = new TreeMap<>(options);
    more.put(name, value.toString());
    return new VectorSearchParams(topK, more, filter, reuse, reuseBytes);
  }

  /** The filter must stay open while these are used. */
  public VectorSearchParams withFilter(IdFilter allowed) {
    return new VectorSearchParams(
        topK, options, Objects.requireNonNull(allowed, "allowed"), reuse, reuseBytes);
  }

  /** The most that a filter may multiply the first automatic nprobe by. */
  public VectorSearchParams withMaxInitialFilterExpansionFactor(int factor) {
    Checks.atLeast(1, "the expansion factor", factor);
    for (String width : WIDTHS) {
      if (options.containsKey(width)) {
        throw new IllegalStateException("the expansion factor needs an automatic width");
      }
    }
    return withOption(CAP, factor);
  }

  /** Replaces the width with diskann's, and drops the expansion factor. */
  public VectorSearchParams withLSearch(int lSearch) {
    Map<String, String> others = new TreeMap<>(options);
    others.remove(CAP);
    for (String width : WIDTHS) others.remove(width);
    others.put("list_size", Integer.toString(lSearch));
    return new VectorSearchParams(topK, others, filter, reuse, reuseBytes);
  }

  public VectorSearchParams withIvfPqBatchTableReuse(IvfPqBatchTableReuseMode mode) {
    if (mode == null) throw new IllegalArgumentException("the reuse mode is null");
    return new VectorSearchParams(topK, options, filter, mode, reuseBytes);
  }

  public VectorSearchParams withIvfPqBatchTableReuse(String mode) {
    return withIvfPqBatchTableReuse(IvfPqBatchTableReuseMode.fromString(mode));
  }

  public VectorSearchParams withIvfPqBatchTableReuseMaxBytes(long bytes) {
    Checks.atLeast(1, "the reuse budget", bytes);
    return new VectorSearchParams(topK, options, filter, reuse, bytes);
  }

  String[] options() {
    return optionList;
  }

  IdFilter filter() {
    return filter;
  }
}
