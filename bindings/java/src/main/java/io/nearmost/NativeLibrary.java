package io.nearmost;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Loads the file that {@code nearmost.native.path} names, or else the jar's own. */
final class NativeLibrary {
  private static final String PROPERTY = "nearmost.native.path";

  private NativeLibrary() {}

  static void load() {
    String given = System.getProperty(PROPERTY);
    if (given != null) {
      System.load(Paths.get(given).toAbsolutePath().toString());
      return;
    }
    try {
      loadFromJar();
    } catch (IOException error) {
      throw new UnsatisfiedLinkError("cannot unpack the native library into java.io.tmpdir ("
          + error + "); set " + PROPERTY + " to a copy of it");
    }
  }

  private static void loadFromJar() throws IOException {
    // Only this user can write to it.
    Path folder = Files.createTempDirectory("nearmost");
    List<Path> files = new ArrayList<>();
    try (BufferedReader names = new BufferedReader(
             new InputStreamReader(resource("libraries.txt"), StandardCharsets.UTF_8))) {
      for (String name = names.readLine(); name != null; name = names.readLine()) {
        files.add(folder.resolve(name));
        try (InputStream bytes = resource(name)) {
          Files.copy(bytes, folder.resolve(name));
        }
      }
      // The first finds the others beside it, and they all stay mapped once removed.
      System.load(files.get(0).toAbsolutePath().toString());
    } finally {
      for (Path file : files) Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  private static InputStream resource(String name) {
    String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "/"
        + System.getProperty("os.arch").replace("amd64", "x86_64");
    InputStream bytes = NativeLibrary.class.getResourceAsStream("/native/" + platform + "/" + name);
    if (bytes != null) return bytes;
    throw new UnsatisfiedLinkError("this jar has no native library for " + platform
        + ": build it there with `make jar`, or set " + PROPERTY);
  }
}
