#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rank/top_k.h"
#include "store/row_table.h"

namespace nearmost {

// A graph's choices are tuned for this many results.
inline constexpr std::size_t kProbeResults = 10;

// A row that stands in for a query, with its true neighbours, nearest first and without itself.
struct Probe {
  std::uint32_t position = 0;
  std::vector<float> vector;
  std::vector<Hit> neighbours;

  // The distance within which a result counts as right.
  float reach() const { return neighbours[kProbeResults - 1].distance; }
};

// Rows drawn at random and searched exactly. There must be more than a hundred rows.
std::vector<Probe> draw_probes(const StoredRows& rows, Job& job);

inline constexpr float kMostGrowth = 8;

// The usual power by which their neighbours' distances grow with rank; 0 if they have no scale.
float distance_growth(std::span<const Probe> probes, Metric metric);

}  // namespace nearmost
