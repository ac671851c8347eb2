package io.nearmost;

import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Passes a file's bytes to any object with a method {@code write(byte[])}. */
final class OutputCallback {
  private final Object output;
  private final Method write;

  private OutputCallback(Object output) {
    this.output = output;
    write = writeMethod(output instanceof OutputStream ? OutputStream.class : output.getClass());
  }

  /** A string or a path is a location, and anything else takes the bytes. */
  static void send(Object output, Consumer<String> toLocation, Consumer<OutputCallback> toObject) {
    if (output instanceof String) {
      toLocation.accept((String) output);
    } else if (output instanceof Path) {
      toLocation.accept(((Path) output).toFile().getPath());
    } else {
      toObject.accept(new OutputCallback(output));
    }
  }

  void write(ByteBuffer source) {
    byte[] bytes = new byte[source.remaining()];
    source.get(bytes);
    try {
      write.invoke(output, (Object) bytes);
    } catch (InvocationTargetException error) {
      Throwable cause = error.getCause();
      if (cause instanceof RuntimeException) throw (RuntimeException) cause;
      if (cause instanceof Error) throw (Error) cause;
      throw new NearmostException(ErrorCode.UNAVAILABLE, "cannot write: " + cause, cause);
    } catch (IllegalAccessException error) {
      throw new NearmostException(ErrorCode.INVALID_ARGUMENT, "cannot call " + write, error);
    }
  }

  private static Method writeMethod(Class<?> type) {
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      for (Method method : each.getDeclaredMethods()) {
        if (isWrite(method)) return accessible(method);
      }
    }
    for (Method method : type.getMethods()) {
      if (isWrite(method)) return accessible(method);
    }
    throw NearmostException.invalid("the output must be a String, a Path or an object with "
        + "write(byte[]), not a " + type.getName());
  }

  private static boolean isWrite(Method method) {
    return method.getName().equals("write") && method.getParameterCount() == 1
        && method.getParameterTypes()[0] == byte[].class;
  }

  // Its class may be anonymous or private.
  private static Method accessible(Method method) {
    method.setAccessible(true);
    return method;
  }
}
