import io.nearmost.Hit;
import io.nearmost.Selection;
import io.nearmost.VectorCollection;
import io.nearmost.VectorQuery;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Makes a collection, writes documents, and runs a filtered query. */
public final class Books {
  public static void main(String[] arguments) {
    try (VectorCollection books = VectorCollection.create(
             "books", "year:int32,index", "embedding:dense,dimension=2,metric=cosine,index=hnsw")) {
      books.upsert(Arrays.asList(
          book("dawn", 2019, 1, 0), book("noon", 2021, 0.8f, 0.6f), book("dusk", 2024, 0, 1)));

      VectorQuery query = VectorQuery.of("embedding", new float[] {1, 0}, 10);
      for (Hit hit : books.query(query, Selection.where("year >= 2020"))) {
        System.out.printf(Locale.ROOT, "%s %.1f%n", hit.key(), hit.distance());
      }
      books.destroy();
    }
  }

  private static Map<String, Object> book(String key, int year, float... embedding) {
    Map<String, Object> document = new HashMap<>();
    document.put("key", key);
    document.put("year", year);
    document.put("embedding", embedding);
    return document;
  }
}
