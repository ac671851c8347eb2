#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "nearmost/context.h"
#include "nearmost/io.h"
#include "nearmost/options.h"
#include "nearmost/rows.h"
#include "nearmost/search.h"
#include "nearmost/sparse.h"

namespace nearmost {

class Engine;

struct IndexInfo {
  std::string type;
  Metric metric = Metric::l2;
  std::size_t dimension = 0;  // 0 for sparse vectors
  std::uint64_t count = 0;
  // Every resolved build option, and what the build chose from the data.
  OptionMap details;
};

struct ListContents {
  std::vector<std::int64_t> ids;
  std::vector<float> vectors;  // [ids][dimension]
};

enum class Verified : std::uint8_t {
  checksums,  // every byte is as it was written
  structure,  // the format has no checksums, so a changed value can go unseen
};

// A searchable index. Any number of threads may call it at once. A call that fails leaves it as
// it was.
class Index {
 public:
  explicit Index(std::shared_ptr<const Engine> engine);
  Index(Index&&) noexcept;
  Index& operator=(Index&&) noexcept;
  ~Index();

  IndexInfo info() const;
  std::size_t dimension() const;
  std::uint64_t count() const;

  // `queries` holds one or more vectors, back to back.
  Results search(std::span<const float> queries, const SearchOptions& options = {},
                 const Context& context = {}) const;
  // Once warm, one query on one thread allocates nothing.
  void search(std::span<const float> queries, const SearchOptions& options, const ResultSpans& out,
              const Context& context = {}) const;
  // The best rows of the best groups, for one query. `options.k` is not used.
  std::vector<Group> search_groups(std::span<const float> query, const GroupOptions& groups,
                                   const SearchOptions& options = {},
                                   const Context& context = {}) const;

  // The same three, for an index of sparse vectors.
  Results search(const SparseRows& queries, const SearchOptions& options = {},
                 const Context& context = {}) const;
  void search(const SparseRows& queries, const SearchOptions& options, const ResultSpans& out,
              const Context& context = {}) const;
  std::vector<Group> search_groups(const SparseRows& query, const GroupOptions& groups,
                                   const SearchOptions& options = {},
                                   const Context& context = {}) const;

  // Publishes a new snapshot with these rows; running searches keep the old one. No file changes.
  void add(Rows rows, Ids ids = {}, const Context& context = {});
  void add(const SparseRows& rows, Ids ids = {}, const Context& context = {});

  // Measures each width's recall on typical queries, for the Recall searches that follow, and for
  // save(). `truth` has the same number of true neighbours' ids for each query, best first; it is
  // needed only where the file holds no original vectors.
  void calibrate(std::span<const float> queries, Ids truth = {}, const Context& context = {});
  void calibrate(const SparseRows& queries, Ids truth = {}, const Context& context = {});

  // Does now the loading that the first searches would do.
  void optimize_for_search(const Context& context = {}) const;
  // Reads the whole index, and throws ErrorCode::data_loss if it is damaged.
  Verified verify(const Context& context = {}) const;

  // Durable on return. After a failure or a crash, `path` holds what it held before.
  void save(const std::filesystem::path& path, const Context& context = {}) const;
  void save(Sink& sink, const Context& context = {}) const;

  // IVF only: [nlist][dimension] centroids, and the rows of one list as they are stored.
  std::vector<float> centroids() const;
  ListContents read_list(std::size_t list) const;

 private:
  struct State;
  std::shared_ptr<const Engine> snapshot() const;
  template <class Change>
  void replace(const char* name, const Context& context, const Change& changed);

  std::unique_ptr<State> state_;
};

// Trains on `rows` and indexes them. The index keeps no reference to its inputs.
Index build(Rows rows, Ids ids, const BuildOptions& options, const Context& context = {});
// Sparse vectors take the types flat and hnsw. Their metric is inner_product, and may be left out.
Index build(const SparseRows& rows, Ids ids, const BuildOptions& options,
            const Context& context = {});

// Opens an index of any type, from a file, which is memory-mapped, or from a URL.
Index open(const std::filesystem::path& path, const OpenOptions& options = {});
Index open(std::shared_ptr<const RangeReader> reader, const OpenOptions& options = {});

// About how many bytes the file of `count` rows will take. `options` must give the dimension.
std::uint64_t estimate_size(const BuildOptions& options, std::uint64_t count);

}  // namespace nearmost
