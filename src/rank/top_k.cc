#include "rank/top_k.h"

#include <cmath>

#include "base/buckets.h"
#include "base/scratch.h"

namespace nearmost {
namespace {

constexpr std::size_t kFewHits = 16;

struct Dealing {
  std::vector<Hit> hits;
  std::vector<std::uint32_t> ends;
};

void insertion_sort(std::span<Hit> hits) {
  for (std::size_t i = 1; i < hits.size(); ++i) {
    const Hit hit = hits[i];
    std::size_t place = i;
    for (; place > 0 && hit < hits[place - 1]; --place) hits[place] = hits[place - 1];
    hits[place] = hit;
  }
}

}  // namespace

// Comparisons mispredict, so many hits are first dealt into buckets by distance.
std::span<const Hit> TopK::sort() {
  const std::size_t count = hits_.size();
  if (count <= kFewHits) {
    insertion_sort(hits_);
    return hits_;
  }
  float least = kInfinity;
  float greatest = -kInfinity;
  bool are_finite = true;
  for (const Hit& hit : hits_) {
    least = std::min(least, hit.distance);
    greatest = std::max(greatest, hit.distance);
    are_finite &= std::isfinite(hit.distance);
  }
  if (!are_finite || least == greatest) {
    std::sort(hits_.begin(), hits_.end());
    return hits_;
  }
  const std::size_t buckets = 2 * count;
  const double scale = static_cast<double>(buckets - 1) / (double{greatest} - least);
  const Scratch<Dealing> work;
  const auto bucket_of = [&](std::size_t i) {
    return static_cast<std::uint32_t>((double{work->hits[i].distance} - least) * scale);
  };
  work->hits.assign(hits_.begin(), hits_.end());
  work->ends.assign(buckets, 0);
  sort_by_counting(count, work->ends, bucket_of,
                   [&](std::size_t i, std::uint32_t place) { hits_[place] = work->hits[i]; });
  std::uint32_t begin = 0;
  for (const std::uint32_t end : work->ends) {
    if (end - begin > kFewHits) std::sort(hits_.begin() + begin, hits_.begin() + end);
    begin = end;
  }
  insertion_sort(hits_);
  return hits_;
}

}  // namespace nearmost
