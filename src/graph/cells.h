#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/candidates.h"
#include "graph/probes.h"
#include "graph/walk_space.h"

namespace nearmost {

// Clusters of a build's rows, found on their walking codes. They give near rows near numbers, and
// tell where to scan for a row's neighbours, which is several times quicker than walking to them.
class Cells {
 public:
  // `space` has codes and is numbered by position. A greater `build_width` asks for more of each
  // row's neighbours to be found.
  Cells(const WalkSpace& space, std::span<const Probe> probes, std::size_t build_width, Job& job);

  // A small number for each position, which near rows tend to share.
  std::vector<std::uint32_t> places() const;
  // False where a few cells hold most rows, so that scans would take quadratic time.
  bool are_even() const;

  // A NearScan.
  void for_near_nodes(const WalkSpace& space, Nodes members, std::size_t count, TakeNear take,
                      Job& job) const;

 private:
  std::span<const std::uint16_t> nearest_to(std::size_t position) const {
    return choices_.as<const std::uint16_t>().subspan(position * each_, each_);
  }
  std::vector<std::uint32_t> choices_at(std::size_t rank) const;

  std::size_t rows_;
  std::size_t count_ = 0;
  // The nearest cells of each position, its own first.
  std::size_t each_ = 0;
  Buffer choices_;
  std::vector<std::uint32_t> sizes_;
};

}  // namespace nearmost
