import io.nearmost.VectorIndex;
import io.nearmost.VectorSearchParams;
import io.nearmost.VectorSearchResult;
import io.nearmost.Vectors;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Builds an index, saves it, opens it and searches it. */
public final class Quickstart {
  public static void main(String[] arguments) {
    float[] values = new float[5000 * 32];
    for (int i = 0; i < values.length; i++) values[i] = (float) Math.sin((double) i * i);
    float[] query = Arrays.copyOfRange(values, 42 * 32, 43 * 32);

    Map<String, String> options = new HashMap<>();
    options.put("type", "hnsw");
    options.put("metric", "cosine");
    try (VectorIndex index = VectorIndex.build(Vectors.dense(values, 32), null, options)) {
      index.save("docs.index");
    }

    try (VectorIndex index = VectorIndex.open("docs.index")) {
      VectorSearchResult hits = index.search(query, VectorSearchParams.recall(3, 0.99));
      for (int i = 0; i < hits.size(); i++) {
        System.out.printf(Locale.ROOT, "%d %.3f%n", hits.ids()[i], hits.distances()[i]);
      }
    }
  }
}
