#include "train/codebook.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.h"
#include "base/random.h"
#include "simd/codewords.h"

namespace nearmost {
namespace {

using simd::kPointsPerBlock;

constexpr std::size_t kSeedingRows = 4096;
constexpr std::size_t kEarlyRows = 16384;
constexpr std::size_t kEarlyPasses = 10;
constexpr std::size_t kFullPasses = 6;

Rows first_rows(Rows rows, std::size_t most) { return rows.slice(0, std::min(most, rows.count())); }

// One chunk of every row, and each one's nearest codeword.
class Points {
 public:
  Points(Rows rows, const ProductShape& shape, std::size_t chunk)
      : count_(rows.count()),
        size_(shape.size_of(chunk)),
        blocks_(round_up(count_, kPointsPerBlock) * size_),
        codes_(round_up(count_, kPointsPerBlock)),
        distances_(codes_.size()) {
    for (std::size_t first = 0; first < count_; first += kPointsPerBlock) {
      transpose_block(rows.slice(first, std::min(kPointsPerBlock, count_ - first)),
                      shape.start_of(chunk), size_, &blocks_[first * size_]);
    }
  }

  // Each codeword is a point, drawn in proportion to its squared distance from the earlier ones.
  void seed(std::span<float> codewords, Random random) {
    std::vector<float> least(count_, kInfinity);
    std::size_t drawn = 0;
    for (std::size_t at = 0; at < codewords.size(); at += size_) {
      copy_point(drawn, &codewords[at]);
      assign(codewords.subspan(at, size_));
      for (std::size_t i = 0; i < count_; ++i) least[i] = std::min(least[i], distances_[i]);
      double left = random.unit() * std::accumulate(least.begin(), least.end(), 0.0);
      for (drawn = 0; drawn + 1 < count_ && left >= least[drawn]; ++drawn) left -= least[drawn];
    }
  }

  // Moves each codeword to the mean of its points, or else to the worst served point.
  double refine(std::span<float> codewords) {
    assign(codewords);
    std::vector<double> sums(codewords.size());
    std::array<std::uint32_t, 256> members{};
    double error = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      ++members[codes_[i]];
      error += distances_[i];
      for (std::size_t j = 0; j < size_; ++j) sums[codes_[i] * size_ + j] += value(i, j);
    }
    for (std::size_t at = 0; at < codewords.size(); at += size_) {
      if (const std::uint32_t size = members[at / size_]; size != 0) {
        for (std::size_t j = at; j < at + size_; ++j)
          codewords[j] = static_cast<float>(sums[j] / size);
      } else if (error != 0) {
        const auto worst = std::max_element(distances_.begin(), distances_.begin() + count_);
        copy_point(worst - distances_.begin(), &codewords[at]);
        *worst = 0;
      }
    }
    return error;
  }

 private:
  float value(std::size_t point, std::size_t j) const {
    return blocks_[(point / kPointsPerBlock * size_ + j) * kPointsPerBlock +
                   point % kPointsPerBlock];
  }

  void copy_point(std::size_t point, float* out) const {
    for (std::size_t j = 0; j < size_; ++j) out[j] = value(point, j);
  }

  void assign(std::span<const float> codewords) {
    for (std::size_t first = 0; first < count_; first += kPointsPerBlock) {
      simd::nearest_codewords(&blocks_[first * size_], size_, codewords, &codes_[first],
                              &distances_[first]);
    }
  }

  std::size_t count_;
  std::size_t size_;
  std::vector<float> blocks_;
  std::vector<std::uint8_t> codes_;
  std::vector<float> distances_;
};

std::span<float> codewords_of(std::vector<float>& codebook, const ProductShape& shape,
                              std::size_t chunk) {
  return {&codebook[shape.start_of(chunk) * shape.codewords],
          shape.size_of(chunk) * shape.codewords};
}

}  // namespace

std::vector<float> seed_codebook(Rows rows, const ProductShape& shape, Job& job) {
  std::vector<float> codebook(shape.dimension * shape.codewords);
  job.for_each(shape.chunks, [&](std::size_t chunk, std::size_t) {
    Points(first_rows(rows, kSeedingRows), shape, chunk)
        .seed(codewords_of(codebook, shape, chunk), Random(chunk));
  });
  return codebook;
}

double refine_codebook(Rows rows, const ProductShape& shape, std::size_t passes,
                       std::vector<float>& codebook, Job& job) {
  std::vector<double> errors(shape.chunks);
  job.for_each(shape.chunks, [&](std::size_t chunk, std::size_t) {
    Points points(rows, shape, chunk);
    for (std::size_t pass = 0; pass < passes; ++pass) {
      job.check();
      errors[chunk] = points.refine(codewords_of(codebook, shape, chunk));
    }
    job.advance(passes);
  });
  return std::accumulate(errors.begin(), errors.end(), 0.0);
}

std::vector<float> train_codebook(Rows rows, const ProductShape& shape, Job& job) {
  job.begin("training codewords", shape.chunks * (kEarlyPasses + kFullPasses));
  std::vector<float> codebook = seed_codebook(rows, shape, job);
  refine_codebook(first_rows(rows, kEarlyRows), shape, kEarlyPasses, codebook, job);
  refine_codebook(rows, shape, kFullPasses, codebook, job);
  return codebook;
}

}  // namespace nearmost
