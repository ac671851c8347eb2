package io.nearmost;

/** Why a call failed. These are in the order of the C interface's statuses. */
public enum ErrorCode {
  NOT_FOUND,
  ALREADY_EXISTS,
  INVALID_ARGUMENT,
  PERMISSION_DENIED,
  FAILED_PRECONDITION,
  RESOURCE_EXHAUSTED,
  UNAVAILABLE,
  NOT_SUPPORTED,
  DATA_LOSS,
  CANCELLED,
  INTERNAL;

  static ErrorCode of(int status) {
    return values()[status - 1];
  }
}
