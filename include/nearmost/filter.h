#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace nearmost {

class IdFilter;

// The ids a search may return. Immutable and cheap to copy; make it once and use it for many
// searches, on any index and from any thread. A default Filter allows everything.
class Filter {
 public:
  Filter() = default;

  static Filter of_ids(std::span<const std::int64_t> ids);
  // The portable 64-bit Roaring serialisation. It never allows a negative id.
  static Filter of_roaring(std::span<const std::byte> bytes);
  // Id i is allowed when bit i % 64 of word i / 64 is set.
  static Filter of_bits(std::vector<std::uint64_t> words);
  // `allows` may be called from several threads at once.
  static Filter of_predicate(std::function<bool(std::int64_t)> allows);

  // For the library's own use; null when everything is allowed.
  const IdFilter* get() const { return filter_.get(); }

 private:
  explicit Filter(std::shared_ptr<const IdFilter> filter) : filter_(std::move(filter)) {}

  std::shared_ptr<const IdFilter> filter_;
};

}  // namespace nearmost
