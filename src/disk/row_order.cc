#include "disk/row_order.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "graph/beam.h"
#include "simd/distances.h"
#include "simd/elementwise.h"

namespace nearmost {
namespace {

class Orderer {
 public:
  Orderer(Rows rows, std::size_t group) : rows_(rows), group_(group) {}

  void arrange(std::span<std::uint32_t> some) {
    // Chaining takes time in the square of the rows.
    constexpr std::size_t kMostChained = 256;
    if (some.size() <= std::max(kMostChained, 2 * group_)) {
      chain(some);
      return;
    }
    const std::size_t half = round_up(some.size() / 2, group_);
    bisect(some, half);
    arrange(some.first(half));
    arrange(some.subspan(half));
  }

 private:
  using Measure = decltype(&simd::dot_products);

  // Brings the `count` rows that measure least to the front, in order.
  void bring_forward(std::span<std::uint32_t> some, std::size_t count, Measure measure,
                     std::span<const float> from) {
    pointers_.clear();
    for (const std::uint32_t row : some) {
      pointers_.push_back(reinterpret_cast<const std::byte*>(rows_.row(row)));
    }
    measure(from, pointers_, at_least(values_, some.size()), simd::Element::fp32);
    ranked_.clear();
    for (std::size_t i = 0; i < some.size(); ++i) ranked_.emplace_back(values_[i], some[i]);
    std::partial_sort(ranked_.begin(), ranked_.begin() + count, ranked_.end());
    // The others keep their order, which partial_sort would leave to the standard library.
    const Neighbour last = ranked_[count - 1];
    std::size_t end = some.size();
    for (std::size_t i = some.size(); i-- > 0;) {
      if (last < Neighbour(values_[i], some[i])) some[--end] = some[i];
    }
    std::ranges::transform(std::span(ranked_).first(count), some.begin(), &Neighbour::node);
  }

  // Two-means with sides of fixed sizes.
  void bisect(std::span<std::uint32_t> some, std::size_t half) {
    constexpr std::size_t kPasses = 4;
    std::vector<float> axis(rows_.dimension);
    for (std::size_t pass = 0; pass < kPasses; ++pass) {
      std::ranges::fill(axis, 0);
      for (std::size_t i = 0; i < some.size(); ++i) {
        const float share =
            i < half ? -1 / static_cast<float>(half) : 1 / static_cast<float>(some.size() - half);
        simd::add_scaled(rows_.row(some[i]), share, axis);
      }
      bring_forward(some, half, simd::dot_products, axis);
    }
  }

  // Each group is a row with the nearest of those left. The next nearest starts the next group.
  void chain(std::span<std::uint32_t> left) {
    for (; left.size() > group_; left = left.subspan(group_)) {
      bring_forward(left.subspan(1), group_, simd::squared_distances,
                    rows_.slice(left.front(), 1).values);
    }
  }

  Rows rows_;
  std::size_t group_;
  std::vector<const std::byte*> pointers_;
  std::vector<float> values_;
  std::vector<Neighbour> ranked_;
};

}  // namespace

std::vector<std::uint32_t> order_by_nearness(Rows rows, std::size_t group) {
  std::vector<std::uint32_t> order(rows.count());
  std::iota(order.begin(), order.end(), 0);
  Orderer(rows, group).arrange(order);
  return order;
}

}  // namespace nearmost
