package io.nearmost;

import java.util.Locale;

/** A failure in the engine. Its message starts with its code, as in "not_found: ...". */
public class NearmostException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final ErrorCode code;

  NearmostException(ErrorCode code, String message) {
    this(code, message, null);
  }

  NearmostException(ErrorCode code, String message, Throwable cause) {
    super(code.name().toLowerCase(Locale.ROOT) + ": " + message, cause);
    this.code = code;
  }

  static NearmostException invalid(String message) {
    return new NearmostException(ErrorCode.INVALID_ARGUMENT, message);
  }

  public ErrorCode code() {
    return code;
  }
}
