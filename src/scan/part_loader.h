#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/job.h"
#include "io/cache.h"
#include "scan/list_source.h"

namespace nearmost {

using PartCache = Cache<Part>;

struct WantedPart {
  PartId id;
  PartSize size;
  std::size_t queries = 0;  // that will scan it now
  std::shared_ptr<const Part> part;
  bool was_read = false;
};

// The bytes of those wanted parts that were not cached.
struct PartBytes {
  struct Missing {
    std::size_t place;  // among the wanted
    std::size_t first_extent;
    std::size_t extent_count;
  };

  std::vector<Missing> missing;
  std::vector<SharedBytes> extents;
  bool took_a_read = false;  // as opposed to being used in place
};

enum class Acceleration : std::uint8_t {
  never,
  when_it_pays,
  within_budget,
};

// Brings a source's parts into memory, and decides which are kept and which get their faster form.
// Safe for concurrent use.
class PartLoader {
 public:
  // Sources that share a cache, and so a budget, differ in `tag` (0 to 3). Successive snapshots of
  // one source may share a tag, if its lists change only by growing.
  PartLoader(std::shared_ptr<const ListSource> source, std::shared_ptr<PartCache> cache,
             std::uint64_t tag = 0);

  const ListSource& source() const { return *source_; }

  // Makes the want() of each list's first part quicker.
  void expect(std::span<const std::uint32_t> lists) const;
  // With its part, if that is cached.
  WantedPart want(PartId id, std::size_t queries) const;
  // The step that waits for the input. It counts in the thread's ReadScope.
  PartBytes read(std::span<const WantedPart> wanted) const;
  // Gives each its part.
  void load(std::span<WantedPart> wanted, PartBytes bytes, Acceleration acceleration,
            Job& job) const;
  // Fills the cache, as far as the budget goes.
  void preload(Job& job) const;

 private:
  std::uint64_t key_of(PartId id) const;
  void make_missing(std::span<WantedPart> wanted, const PartBytes& bytes, Job& job) const;

  std::shared_ptr<const ListSource> source_;
  std::shared_ptr<PartCache> cache_;
  std::uint64_t tag_;
};

}  // namespace nearmost
