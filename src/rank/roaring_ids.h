#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "rank/id_filter.h"

namespace nearmost {

// A set of 64-bit ids as one Roaring bitmap for each high half.
class RoaringIds final : public SparseIds {
 public:
  static std::unique_ptr<RoaringIds> of_ids(std::span<const std::int64_t> ids);
  // Takes untrusted bytes in the portable 64-bit format, and leaves out negative ids.
  static std::unique_ptr<RoaringIds> parse(std::span<const std::byte> bytes);

  bool contains(std::int64_t id) const override;
  std::optional<std::uint64_t> count() const override;
  void for_each(FunctionRef<void(std::int64_t)> visit) const override;
  // As an unsigned number; 0 for the empty set.
  std::uint64_t greatest() const;

 private:
  struct Bitmap;

  std::map<std::uint32_t, std::shared_ptr<Bitmap>> buckets_;
};

}  // namespace nearmost
