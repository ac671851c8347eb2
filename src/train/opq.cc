#include "train/opq.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "codec/linear_map.h"
#include "simd/elementwise.h"
#include "train/codebook.h"
#include "train/typical_rows.h"

namespace nearmost {
namespace {

using Matrix = Eigen::MatrixXd;
using StoredMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::size_t kMostRows = 16384;
constexpr std::size_t kPassesPerRound = 2;

std::vector<float> stored(const Matrix& matrix) {
  const StoredMatrix floats = matrix.cast<float>();
  return {floats.data(), floats.data() + floats.size()};
}

std::vector<float> transposed(Rows rows) {
  const std::size_t count = rows.count();
  std::vector<float> columns(rows.values.size());
  for (std::size_t first = 0; first < rows.dimension; first += 16) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = first; j < std::min(first + 16, rows.dimension); ++j) {
        columns[j * count + i] = rows.row(i)[j];
      }
    }
  }
  return columns;
}

// The sum of a[i] b[i]^T.
Matrix outer_products(Rows a, Rows b, Job& job) {
  const std::vector<float> sums =
      LinearMap({transposed(b), b.count()}).apply_to_all({transposed(a), a.count()}, job);
  const auto size = static_cast<Eigen::Index>(a.dimension);
  return Eigen::Map<const StoredMatrix>(sums.data(), size, size).cast<double>();
}

// Deals the principal axes to the chunks back and forth, so that each gets a like share of the
// variance.
Matrix dealt_axes(Rows rows, const ProductShape& shape, Job& job) {
  std::vector<float> centred(rows.values.begin(), rows.values.end());
  const std::vector<float> mean = mean_of(centred, rows.dimension);
  for (std::size_t i = 0; i < centred.size(); i += mean.size()) {
    simd::add_scaled(mean.data(), -1, {&centred[i], mean.size()});
  }
  const Rows sample{centred, rows.dimension};
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(outer_products(sample, sample, job));
  Matrix axes(rows.dimension, rows.dimension);
  for (std::size_t axis = 0; axis < rows.dimension; ++axis) {
    const std::size_t round = axis / shape.chunks;
    const std::size_t turn = axis % shape.chunks;
    const std::size_t chunk = round % 2 == 0 ? turn : shape.chunks - 1 - turn;
    axes.row(shape.start_of(chunk) + round) = solver.eigenvectors().col(axis).transpose();
  }
  return axes;
}

// The orthogonal matrix nearest to `target`. A little of `current` decides the directions that the
// data leaves open.
Matrix nearest_rotation(Matrix target, const Matrix& current) {
  target += 1e-5 * target.norm() * current;
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(target.transpose() * target);
  const Eigen::VectorXd& squares = solver.eigenvalues();
  if (!(squares.minCoeff() > 1e-11 * squares.maxCoeff())) return current;
  const Matrix scaled = solver.eigenvectors() * squares.cwiseSqrt().cwiseInverse().asDiagonal();
  const Matrix inverse_root = scaled * solver.eigenvectors().transpose();
  return target * inverse_root;
}

// A rotation with the codewords that suit it.
class Fit {
 public:
  Fit(Rows rows, const ProductShape& shape, Matrix rotation, Job& job)
      : rows_(rows), shape_(shape) {
    turn_to(std::move(rotation), job);
  }

  const Matrix& rotation() const { return rotation_; }
  double error() const { return error_; }

  // Turns the rows towards what their codes decode to.
  void improve(Job& job) {
    const ProductCode code(shape_, codebook_);
    const Rows rotated{rotated_, shape_.dimension};
    job.for_ranges(rows_.count(), 256, [&](std::size_t begin, std::size_t end, std::size_t) {
      const std::size_t count = end - begin;
      std::vector<std::byte> codes(count * shape_.code_bytes());
      code.encode(rotated.slice(begin, count), codes.data(), count);
      for (std::size_t i = 0; i < count; ++i) {
        code.decode(&codes[i], count, &rotated_[(begin + i) * shape_.dimension]);
      }
    });
    turn_to(nearest_rotation(outer_products(rotated, rows_, job), rotation_), job);
  }

 private:
  void turn_to(Matrix rotation, Job& job) {
    rotation_ = std::move(rotation);
    rotated_ = LinearMap({stored(rotation_), shape_.dimension}).apply_to_all(rows_, job);
    const Rows rotated{rotated_, shape_.dimension};
    if (codebook_.empty()) codebook_ = seed_codebook(rotated, shape_, job);
    error_ = refine_codebook(rotated, shape_, kPassesPerRound, codebook_, job);
  }

  Rows rows_;
  ProductShape shape_;
  Matrix rotation_;
  std::vector<float> rotated_;
  std::vector<float> codebook_;
  double error_ = 0;
};

}  // namespace

// Alternating only finds a nearby optimum, so it starts from the better of two guesses.
std::vector<float> train_opq(Rows rows, const ProductShape& shape, Job& job) {
  const Rows sample = rows.slice(0, std::min(kMostRows, rows.count()));
  const std::size_t rounds = std::clamp<std::size_t>(2048 / shape.dimension, 3, 16);
  job.begin("fitting a rotation", (rounds + 2) * kPassesPerRound * shape.chunks);
  const auto size = static_cast<Eigen::Index>(shape.dimension);
  Fit unturned(sample, shape, Matrix::Identity(size, size), job);
  Fit principal(sample, shape, dealt_axes(sample, shape, job), job);
  Fit& best = principal.error() < unturned.error() ? principal : unturned;
  for (std::size_t round = 0; round < rounds; ++round) best.improve(job);
  return stored(best.rotation());
}

}  // namespace nearmost
