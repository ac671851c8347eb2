import static java.nio.charset.StandardCharsets.UTF_8;

import io.nearmost.NearmostException;
import io.nearmost.Selection;
import io.nearmost.VectorCollection;
import io.nearmost.VectorIndex;
import io.nearmost.VectorQuery;
import io.nearmost.VectorSearchParams;
import io.nearmost.Vectors;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/** The same as exchange.c. Further lines are options for the place, as name=value. */
public final class Exchange {
  private static final float[] ROWS = {0, 5};
  private static final float[] QUERY = {4};

  public static void main(String[] arguments) throws IOException {
    // Under the C locale, the launcher would mangle an argument.
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    String action = input.readLine();
    String place = input.readLine();
    Map<String, String> options = new HashMap<>();
    input.lines().map(line -> line.split("=", 2)).forEach(pair -> options.put(pair[0], pair[1]));
    try {
      if (action.equals("write index")) writeIndex(place, options);
      if (action.equals("read index")) readIndex(place, options);
      if (action.equals("write collection")) writeCollection(place);
      if (action.equals("read collection")) readCollection(place);
    } catch (NearmostException error) {
      System.err.write(error.getMessage().getBytes(UTF_8));
      System.exit(1);
    }
  }

  private static void writeIndex(String place, Map<String, String> options) {
    Map<String, String> flat = new HashMap<>();
    flat.put("type", "flat");
    flat.put("metric", "l2");
    try (VectorIndex index = VectorIndex.build(Vectors.dense(ROWS, 1), null, flat)) {
      index.save(place, options);
    }
  }

  private static void readIndex(String place, Map<String, String> options) {
    try (VectorIndex index = VectorIndex.open(place, options)) {
      System.out.print(index.search(QUERY, VectorSearchParams.automatic(1)).ids()[0]);
    }
  }

  private static void writeCollection(String place) {
    try (VectorCollection collection =
             VectorCollection.create(place, "key:int64", "v:dense,dimension=1,metric=l2")) {
      for (int key = 0; key < ROWS.length; key++) {
        Map<String, Object> document = new HashMap<>();
        document.put("key", key);
        document.put("v", new float[] {ROWS[key]});
        collection.insert(Collections.singletonList(document));
      }
      collection.flush();
    }
  }

  private static void readCollection(String place) {
    try (VectorCollection collection = VectorCollection.open(place)) {
      VectorQuery query = VectorQuery.of("v", QUERY, 1);
      System.out.print(collection.query(query, Selection.all()).get(0).key());
    }
  }
}
