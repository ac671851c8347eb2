#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "io/input.h"
#include "scan/part.h"

namespace nearmost {

struct PartId {
  std::uint32_t list = 0;
  std::uint32_t index = 0;
};

struct PartSize {
  std::uint64_t rows = 0;
  std::uint64_t stored_bytes = 0;
};

// Where a scan's lists come from: all that it knows of a file format. A long list is cut into
// parts, none of which takes more than one read call. Safe for concurrent use.
class ListSource {
 public:
  virtual ~ListSource() = default;

  virtual std::size_t dimension() const = 0;
  virtual std::size_t list_count() const = 0;
  // 0 for an empty list.
  virtual std::size_t parts_in(std::size_t list) const = 0;
  virtual PartSize size_of(PartId part) const = 0;

  // Appends the extents that load() needs, if any, and returns the input that holds them.
  virtual const Input* plan(PartId part, std::vector<Extent>& extents) const = 0;
  virtual std::shared_ptr<const Part> load(PartId part,
                                           std::span<const SharedBytes> fetched) const = 0;

  // Whether parts hold on to none of the fetched bytes, so that one buffer can serve several.
  virtual bool copies_fetched_bytes() const { return false; }

  // Both steps, for one part.
  std::shared_ptr<const Part> read(PartId part) const {
    std::vector<Extent> extents;
    const Input* input = plan(part, extents);
    return load(part, (extents.empty() ? Fetched{} : input->fetch(extents)).extents);
  }
};

}  // namespace nearmost
