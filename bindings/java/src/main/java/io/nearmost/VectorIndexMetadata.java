package io.nearmost;

import java.util.Map;
import java.util.function.ToIntFunction;

/** What an index holds. A figure that its type does not have is 0. */
public final class VectorIndexMetadata {
  private final String indexType;
  private final int dimension;
  private final int nlist;
  private final String metric;
  private final long totalVectors;
  private final int pqM;
  private final int pqBits;
  private final int rqBits;
  private final int diskAnnMaxDegree;
  private final int diskAnnBuildSearchListSize;
  private final float diskAnnAlpha;

  public VectorIndexMetadata(String indexType, int dimension, int nlist, String metric,
      long totalVectors, int pqM, int pqBits, int rqBits, int diskAnnMaxDegree,
      int diskAnnBuildSearchListSize, float diskAnnAlpha) {
    this.indexType = indexType;
    this.dimension = dimension;
    this.nlist = nlist;
    this.metric = metric;
    this.totalVectors = totalVectors;
    this.pqM = pqM;
    this.pqBits = pqBits;
    this.rqBits = rqBits;
    this.diskAnnMaxDegree = diskAnnMaxDegree;
    this.diskAnnBuildSearchListSize = diskAnnBuildSearchListSize;
    this.diskAnnAlpha = diskAnnAlpha;
  }

  static VectorIndexMetadata of(Map<String, String> info) {
    ToIntFunction<String> number = name -> Integer.parseInt(info.getOrDefault(name, "0"));
    String type = info.get("type");
    return new VectorIndexMetadata(type.equals("diskann") ? Options.OUR_DISKANN : type,
        number.applyAsInt("dimension"), number.applyAsInt("nlist"), info.get("metric"),
        Long.parseLong(info.get("count")), number.applyAsInt("pq_m"),
        type.equals("ivf_sq") ? Byte.SIZE : number.applyAsInt("pq_bits"),
        number.applyAsInt("rq_bits"), number.applyAsInt("max_degree"),
        number.applyAsInt("search_list_size"), Float.parseFloat(info.getOrDefault("alpha", "0")));
  }

  public String indexType() {
    return indexType;
  }

  public int dimension() {
    return dimension;
  }

  public int nlist() {
    return nlist;
  }

  public String metric() {
    return metric;
  }

  public long totalVectors() {
    return totalVectors;
  }

  public int pqM() {
    return pqM;
  }

  public int pqBits() {
    return pqBits;
  }

  public int rqBits() {
    return rqBits;
  }

  public int diskAnnMaxDegree() {
    return diskAnnMaxDegree;
  }

  public int diskAnnBuildSearchListSize() {
    return diskAnnBuildSearchListSize;
  }

  public float diskAnnAlpha() {
    return diskAnnAlpha;
  }
}
