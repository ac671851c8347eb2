package io.nearmost;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The functions of nearmost.h, and the methods that the native side calls. */
final class Native {
  static {
    NativeLibrary.load();
  }

  private Native() {}

  static native String constantText(long address);
  static native Object[] libraryInfo();
  static native long estimateSize(String[] options, long count);

  static native long filterOfIds(long[] ids, long count);
  static native long filterOfRoaring(byte[] bytes, long size);
  static native void filterFree(long filter);

  static native long indexBuild(Vectors vectors, long[] ids, String[] options, CallContext context);
  static native long indexOpen(String location, String[] options);
  static native long indexOpenReader(InputCallback input, String[] options);
  static native void indexFree(long index);
  static native Object[] indexInfo(long index);
  static native void indexSearch(long index, Vectors queries, long k, String[] options, long filter,
      CallContext context, long[] ids, float[] distances, long[] stats);
  static native Table indexSearchGroups(long index, Vectors query, long[] labels, long labelCount,
      long groupCount, long kPerGroup, String[] options, long filter, CallContext context);
  static native void indexAdd(long index, Vectors vectors, long[] ids, CallContext context);
  static native void indexCalibrate(
      long index, Vectors queries, long[] truth, long truthCount, CallContext context);
  static native void indexOptimizeForSearch(long index, CallContext context);
  static native boolean indexVerify(long index, CallContext context);
  static native void indexSave(long index, String location, String[] options, CallContext context);
  static native void indexWrite(long index, OutputCallback output, CallContext context);
  static native Table indexCentroids(long index);
  static native Table indexReadList(long index, long list);

  static native long trainerCreate(String[] options);
  static native long trainerDimension(long trainer);
  static native void trainerAdd(long trainer, Vectors vectors);
  static native long trainerFinish(long trainer, CallContext context);
  static native void trainerFree(long trainer);
  static native long trainingOfModel(String[] options, Table model);
  static native void trainingFree(long training);
  static native long writerCreate(long training);
  static native long writerDimension(long writer);
  static native void writerAdd(long writer, Vectors vectors, long[] ids, CallContext context);
  static native void writerSave(
      long writer, String location, String[] options, CallContext context);
  static native void writerWrite(long writer, OutputCallback output, CallContext context);
  static native void writerFree(long writer);

  static native long collectionCreate(String folder, String[] fields, String[] options);
  static native long collectionOpen(String folder, String[] options, CallContext context);
  static native void collectionClose(long collection);
  static native void collectionDestroy(long collection);
  static native void collectionFree(long collection);
  static native Object[] collectionSchema(long collection);
  static native long collectionSize(long collection);
  static native Object[] collectionStats(long collection);
  static native Table collectionWrite(long collection, int change, Table documents, long[] count);
  static native long collectionDeleteByFilter(long collection, String filter, Table params);
  static native Table collectionFetch(long collection, Table keys, Selection selection);
  static native Table collectionQuery(
      long collection, VectorQuery[] query, Selection selection, CallContext context);
  static native Table collectionGroupByQuery(long collection, VectorQuery[] query, String field,
      long groupCount, Selection selection, CallContext context);
  static native Table collectionMultiQuery(long collection, VectorQuery[] branches,
      long branchCount, long k, double[] weights, String[] options, Selection selection,
      CallContext context);
  static native long collectionScan(long collection, Selection selection);
  static native Table cursorNext(long cursor, long most);
  static native void cursorFree(long cursor);
  static native void collectionFlush(long collection, CallContext context);
  static native void collectionOptimize(long collection, CallContext context);
  static native void collectionCreateIndex(
      long collection, String field, String[] options, CallContext context);
  static native void collectionDropIndex(long collection, String field, CallContext context);
  static native void collectionAddField(long collection, String field);
  static native void collectionRefresh(long collection, CallContext context);
  static native void collectionVerify(long collection, CallContext context);
  static native void collectionBackup(long collection, String folder, CallContext context);

  private static byte[] encode(String text) {
    if (text.indexOf('\0') >= 0) {
      throw NearmostException.invalid("a path, name, option or filter cannot hold a NUL");
    }
    return Utf8.encode(text);
  }

  private static String decode(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static NearmostException failure(int status, String message) {
    return new NearmostException(ErrorCode.of(status), message);
  }

  private static Column column(String name, int type, int dimension, byte[] values, long[] lengths,
      long[] offsets, int[] coordinates, byte[] states) {
    return new Column(name, type, dimension, values, lengths, offsets, coordinates, states);
  }

  private static Table table(int rowCount, Object[] columns) {
    return new Table(rowCount, Arrays.copyOf(columns, columns.length, Column[].class));
  }

  private static boolean report(CallContext context, String stage, long done, long total) {
    return context.report(stage, done, total);
  }

  private static void read(InputCallback input, long[] offsets, Object[] buffers) {
    input.read(offsets, Arrays.copyOf(buffers, buffers.length, ByteBuffer[].class));
  }

  private static void write(OutputCallback output, ByteBuffer bytes) {
    output.write(bytes);
  }
}
