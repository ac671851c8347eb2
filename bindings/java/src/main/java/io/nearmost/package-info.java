/**
 * An embedded vector search engine. {@link io.nearmost.VectorIndex} is one immutable file's worth
 * of vectors, and {@link io.nearmost.VectorCollection} a durable folder of documents. The trainer,
 * writer and reader have the shape of Apache Paimon's.
 *
 * <p>An object with {@code close()} holds native memory until then. Closing waits for running calls
 * and may be repeated. Any other use afterwards, or from inside the object's own callback, throws
 * {@link java.lang.IllegalStateException}. What the engine refuses is a {@link
 * io.nearmost.NearmostException}.
 */
package io.nearmost;
