import io.nearmost.CallContext;
import io.nearmost.IdFilter;
import io.nearmost.VectorIndexReader;
import io.nearmost.VectorSearchParams;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Scanner;
import java.util.stream.LongStream;

/** See __init__.py. With a fourth argument, the index is read through a VectorIndexInput. */
public final class Timer {
  public static void main(String[] arguments) throws IOException {
    FloatBuffer values = ByteBuffer.wrap(Files.readAllBytes(Paths.get(arguments[1])))
                             .order(ByteOrder.LITTLE_ENDIAN)
                             .asFloatBuffer();
    CallContext context = new CallContext().withThreads(Integer.parseInt(arguments[2]));
    try (VectorIndexReader reader =
             arguments.length > 3 ? inMemory(arguments[0]) : VectorIndexReader.open(arguments[0])) {
      reader.optimizeForSearch();
      Scanner input = new Scanner(System.in, "UTF-8");
      while (input.hasNext()) {
        VectorSearchParams params = readParams(input, reader.metadata().totalVectors());
        int together = input.nextInt();
        float[][] calls = new float[input.nextInt() / together][together * reader.dimension()];
        values.rewind();
        for (float[] queries : calls) values.get(queries);
        context.run(() -> time(reader, calls, together, params));
      }
    }
  }

  private static VectorSearchParams readParams(Scanner input, long rows) {
    int k = input.nextInt();
    int nprobe = input.nextInt();
    int spacing = input.nextInt();
    VectorSearchParams params =
        nprobe == 0 ? VectorSearchParams.automatic(k) : VectorSearchParams.ivf(k, nprobe);
    if (spacing == 1) return params;
    return params.withFilter(
        IdFilter.of(LongStream.range(0, rows).filter(id -> id % spacing == 0).toArray()));
  }

  private static void time(
      VectorIndexReader reader, float[][] calls, int together, VectorSearchParams params) {
    long sum = 0;
    long start = System.nanoTime();
    for (float[] queries : calls) {
      long[] ids = together == 1 ? reader.search(queries, params).ids()
                                 : reader.searchBatch(queries, together, params).ids();
      for (int i = 0; i < together; i++) sum += ids[i * params.topK()];
    }
    System.out.println((System.nanoTime() - start) / 1e9 + " " + sum);
  }

  private static VectorIndexReader inMemory(String path) throws IOException {
    byte[] file = Files.readAllBytes(Paths.get(path));
    return new VectorIndexReader((positions, buffers) -> {
      for (int i = 0; i < buffers.length; i++) {
        System.arraycopy(file, (int) positions[i], buffers[i], 0, buffers[i].length);
      }
    });
  }
}
