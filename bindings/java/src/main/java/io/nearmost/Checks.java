package io.nearmost;

/** For arguments that Java refuses itself, since the native side would see them as unsigned. */
final class Checks {
  private Checks() {}

  static void atLeast(long least, String name, long value) {
    if (value < least) {
      throw new IllegalArgumentException(name + " must be at least " + least + ", not " + value);
    }
  }
}
