package io.nearmost;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Option maps, to and from the lists of "name=value" that the native side uses. */
final class Options {
  static final Map<String, String> NONE = Collections.emptyMap();
  static final String OUR_DISKANN = "nearmost_diskann";

  private Options() {}

  static String[] toList(Map<String, String> options) {
    return options.entrySet()
        .stream()
        .map(option -> pair(option.getKey(), option.getValue()))
        .toArray(String[] ::new);
  }

  /** For options that name an index type. */
  static String[] toBuildList(Map<String, String> options) {
    Map<String, String> renamed = new LinkedHashMap<>(options);
    if (OUR_DISKANN.equals(value(options, "index.type"))) set(renamed, "index.type", "diskann");
    return toList(renamed);
  }

  /**
   * For the trainer, whose file may be bound for a Paimon table. So a file that Paimon cannot
   * read is made only for a type that Paimon doesn't have.
   */
  static String[] toTrainerList(Map<String, String> options) {
    if (!options.containsKey(spelling(options, "index.type"))) {
      throw NearmostException.invalid("index.type is required, for example ivf_flat or auto");
    }
    if ("diskann".equals(value(options, "index.type"))) {
      throw new NearmostException(ErrorCode.NOT_SUPPORTED,
          "Paimon's DiskANN file cannot be written. index.type=" + OUR_DISKANN
              + " builds nearmost's own, which Paimon cannot read");
    }
    return toBuildList(options);
  }

  static boolean isPaimonType(String type) {
    return type != null && type.matches("ivf_(flat|sq|pq|rq)");
  }

  static Map<String, String> fromList(Object[] pairs) {
    Map<String, String> options = new LinkedHashMap<>();
    for (Object pair : pairs) {
      String[] parts = ((String) pair).split("=", 2);
      options.put(parts[0], parts[1]);
    }
    return Collections.unmodifiableMap(options);
  }

  static String pair(String name, Object value) {
    Objects.requireNonNull(value, () -> "the value of option " + name);
    if (name.contains("=")) throw NearmostException.invalid("'" + name + "' is no option's name");
    return name + "=" + value;
  }

  /** Under any spelling of its name. Null if it is missing or "auto". */
  static String value(Map<String, String> options, String name) {
    String value = options.get(spelling(options, name));
    return value == null || value.trim().equals("auto") ? null : value.trim();
  }

  static void set(Map<String, String> options, String name, Object value) {
    options.put(spelling(options, name), value.toString());
  }

  private static String spelling(Map<String, String> options, String name) {
    for (String key : options.keySet()) {
      if (canonical(key).equals(canonical(name))) return key;
    }
    return name;
  }

  private static String canonical(String key) {
    String name = key.trim().replace('.', '_').replace('-', '_');
    return name.equals("type") ? "index_type" : name;
  }
}
