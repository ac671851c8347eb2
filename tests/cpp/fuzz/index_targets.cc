#include <array>
#include <numeric>
#include <optional>

#include "fuzz/targets.h"
#include "support.h"

namespace nearmost::test {
namespace {

const Context kOneThread{.threads = 1};

struct SparseSample {
  std::vector<std::uint64_t> offsets{0};
  std::vector<std::uint32_t> coordinates;
  std::vector<float> values;

  explicit SparseSample(std::uint32_t rows) : values(gaussians(2UL * rows, 1)) {
    for (std::uint32_t row = 0; row < rows; ++row) {
      coordinates.insert(coordinates.end(), {row % 7, 7 + row % 31});
      offsets.push_back(coordinates.size());
    }
  }
  SparseRows rows() const { return {offsets, coordinates, values}; }
};

// A dimension of 0 makes sparse rows. The last dense row is a copy of the first.
Bytes file_of(const BuildOptions& options, std::uint32_t rows, std::size_t dimension) {
  std::vector<float> values = gaussians(rows * dimension, 1);
  std::copy_n(values.begin(), dimension, values.end() - static_cast<std::ptrdiff_t>(dimension));
  std::vector<std::int64_t> ids(rows);
  std::iota(ids.begin(), ids.end(), -3);
  std::optional<Index> index;
  with_real_checksums([&] {
    index = dimension == 0 ? build(SparseSample(rows).rows(), ids, options)
                           : build({values, dimension}, ids, options);
  });
  return bytes_of(*index);
}

std::vector<Bytes> container_seeds() {
  return {file_of(Flat{Metric::l2, {.quantize = Encoding::int4}}, 9, 4),
          file_of(Flat{Metric::cosine, {.dtype = Encoding::fp16}}, 9, 3),
          file_of(Ivf{.metric = Metric::l2, .nlist = 3, .storage = {.quantize = Encoding::int8}},
                  40, 4),
          file_of(IvfRabitq{.metric = Metric::cosine, .nlist = 2, .total_bits = 3}, 12, 64),
          file_of(Hnsw{.metric = Metric::inner_product, .m = 2}, 1010, 2),
          file_of(Vamana{.metric = Metric::l2, .max_degree = 3}, 1010, 2),
          file_of(Diskann{.metric = Metric::l2, .max_degree = 3}, 1010, 2),
          file_of(Flat{}, 20, 0),
          file_of(Hnsw{.m = 2}, 1010, 0)};
}

std::vector<Bytes> paimon_seeds() {
  return {file_of(IvfFlat{Metric::cosine, 3}, 20, 4), file_of(IvfSq{Metric::l2, 2}, 40, 4),
          file_of(IvfPq{Metric::l2, 2, 2, 4, true}, 40, 4),
          file_of(IvfPq{Metric::inner_product, 2, 2, 8, false}, 40, 4),
          file_of(IvfRq{Metric::l2, 2, 3}, 40, 8)};
}

void use_index(std::span<const std::byte> file) {
  Index index = open(memory_reader(file));
  const std::vector<float> dense = gaussians(2 * index.dimension(), 2);
  const SparseSample sparse(2);
  const auto search = [&](const SearchOptions& options) {
    return dense.empty() ? index.search(sparse.rows(), options, kOneThread)
                         : index.search(dense, options, kOneThread);
  };
  search({.k = 3});
  search({.k = 3, .filter = Filter::of_ids(std::array<std::int64_t, 3>{0, 5, 900})});
  search({.k = 3, .linear = true, .refine = true});
  index.verify(kOneThread);
  if (!index.info().type.starts_with("ivf_") || index.info().type == "ivf_rabitq") {
    dense.empty() ? index.add(sparse.rows(), {}, kOneThread)
                  : index.add({dense, index.dimension()}, {}, kOneThread);
    search({.k = 3});
  }
  ByteSink saved;
  index.save(saved, kOneThread);
}

template <class... Numbers>
Bytes packed(Numbers... numbers) {
  Bytes bytes;
  const auto append = [&](auto number) {
    const auto own = std::as_bytes(std::span(&number, 1));
    bytes.insert(bytes.end(), own.begin(), own.end());
  };
  (append(numbers), ...);
  return bytes;
}

// One bitmap each: of an array, of a run, and of a bit set.
std::vector<Bytes> roaring_seeds() {
  using Short = std::uint16_t;
  Bytes bits = packed(1UL, 0U, 12346U, 1U, Short{0}, Short{32767}, 16U);
  bits.resize(bits.size() + 8192, std::byte{0x55});
  return {
      packed(1UL, 0U, 12346U, 1U, Short{0}, Short{1}, 16U, Short{3}, Short{9}),
      packed(1UL, 7U, 12347U, std::uint8_t{1}, Short{2}, Short{4}, Short{1}, Short{5}, Short{4}),
      bits};
}

void use_roaring(std::span<const std::byte> bytes) {
  static const Index index = build({gaussians(400, 1), 4}, {}, Flat{Metric::l2});
  index.search(gaussians(4, 2), {.filter = Filter::of_roaring(bytes)}, kOneThread);
}

}  // namespace

std::vector<FuzzTarget> index_targets() {
  return {{"container", container_seeds, use_index},
          {"paimon", paimon_seeds, use_index},
          {"roaring", roaring_seeds, use_roaring}};
}

}  // namespace nearmost::test
