#include "paimon/rq_rotation.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/memory.h"
#include "base/random.h"
#include "codec/sign_code.h"
#include "paimon/list_encoder.h"

namespace nearmost::paimon {
namespace {

constexpr std::size_t kRun = 64;
// Makes the transform of a run orthogonal.
constexpr float kScale = 0.125F;

template <std::size_t kWidth, std::size_t kHalf = 1>
void hadamard_run(float* values) {
  for (float* pairs = values; pairs < values + kRun * kWidth; pairs += 2 * kHalf * kWidth) {
    for (std::size_t i = 0; i < kHalf * kWidth; ++i) {
      const float difference = pairs[i] - pairs[kHalf * kWidth + i];
      pairs[i] += pairs[kHalf * kWidth + i];
      pairs[kHalf * kWidth + i] = difference;
    }
  }
  if constexpr (2 * kHalf < kRun) hadamard_run<kWidth, 2 * kHalf>(values);
}

}  // namespace

RqRotation::RqRotation(std::size_t dimension, std::uint64_t seed) {
  Random random(seed ^ std::rotl(std::uint64_t{dimension}, 17));
  const std::size_t size = SignFormat::padded(dimension);
  for (auto& [signs, destinations] : rounds_) {
    while (signs.size() < size) {
      const std::uint64_t draw = random.next();
      for (int bit = 0; bit < 8; ++bit) signs.push_back(((draw >> bit) & 1) != 0 ? -1 : 1);
    }
    destinations.resize(size);
    std::iota(destinations.begin(), destinations.end(), 0);
    for (std::size_t i = size - 1; i > 0; --i) {
      std::swap(destinations[i], destinations[random.next() % (i + 1)]);
    }
  }
}

template <std::size_t kWidth>
void RqRotation::apply(float* values) const {
  static_assert(kRounds % 2 == 0, "the result must end where it began");
  thread_local std::vector<float> scratch;
  float* other = at_least(scratch, padded() * kWidth);
  std::array<float, kRun * kWidth> run;
  for (const auto& [signs, destinations] : rounds_) {
    for (std::size_t first = 0; first < signs.size(); first += kRun) {
      for (std::size_t i = 0; i < kRun; ++i) {
        const float sign = signs[first + i];
        const float* from = values + (first + i) * kWidth;
        for (std::size_t t = 0; t < kWidth; ++t) run[i * kWidth + t] = sign * from[t];
      }
      hadamard_run<kWidth>(run.data());
      for (std::size_t i = 0; i < kRun; ++i) {
        float* to = other + destinations[first + i] * kWidth;
        for (std::size_t t = 0; t < kWidth; ++t) to[t] = kScale * run[i * kWidth + t];
      }
    }
    std::swap(values, other);
  }
}

template void RqRotation::apply<1>(float*) const;
template void RqRotation::apply<kBlockRows>(float*) const;

void RqRotation::undo(float* vector) const {
  std::vector<float> before(padded());
  for (std::size_t round = kRounds; round-- > 0;) {
    const auto& [signs, destinations] = rounds_[round];
    for (std::size_t i = 0; i < before.size(); ++i) before[i] = vector[destinations[i]];
    for (std::size_t first = 0; first < before.size(); first += kRun)
      hadamard_run<1>(&before[first]);
    for (std::size_t i = 0; i < before.size(); ++i) vector[i] = kScale * signs[i] * before[i];
  }
}

}  // namespace nearmost::paimon
