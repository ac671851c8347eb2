import io.nearmost.VectorIndexInput;
import io.nearmost.VectorIndexReader;
import io.nearmost.VectorIndexTrainer;
import io.nearmost.VectorIndexTraining;
import io.nearmost.VectorIndexWriter;
import io.nearmost.VectorSearchParams;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;

/** A program for Apache Paimon's vector index library. Only its imports differ. */
public final class FromPaimon {
  public static void main(String[] arguments) {
    int count = 5000;
    float[] vectors = new float[count * 32];
    for (int i = 0; i < vectors.length; i++) vectors[i] = (float) Math.sin((double) i * i);
    long[] ids = LongStream.range(0, count).toArray();
    float[] query = Arrays.copyOfRange(vectors, 42 * 32, 43 * 32);

    Map<String, String> options = new HashMap<>();
    options.put("index.type", "ivf_flat");
    options.put("metric", "l2");
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    try (VectorIndexTraining training = VectorIndexTrainer.train(options, vectors, count);
        VectorIndexWriter writer = new VectorIndexWriter(training)) {
      writer.addVectors(ids, vectors, count);
      writer.writeIndex(output);
    }

    byte[] file = output.toByteArray();
    VectorIndexInput input = (positions, buffers) -> {
      for (int i = 0; i < buffers.length; i++) {
        System.arraycopy(file, (int) positions[i], buffers[i], 0, buffers[i].length);
      }
    };
    try (VectorIndexReader reader = new VectorIndexReader(input)) {
      reader.optimizeForSearch();
      System.out.println(reader.search(query, new VectorSearchParams(10, 16)).ids()[0]);
    }
  }
}
