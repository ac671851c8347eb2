package io.nearmost;

import java.nio.charset.StandardCharsets;

final class Utf8 {
  private Utf8() {}

  /** Refuses half a surrogate pair, which {@code getBytes} would silently turn into '?'. */
  static byte[] encode(String text) {
    for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
      if (Character.getType(text.codePointAt(i)) == Character.SURROGATE) {
        throw NearmostException.invalid("character " + i + " of a string is half a surrogate pair");
      }
    }
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
