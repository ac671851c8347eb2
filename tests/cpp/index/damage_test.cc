#include "io/checksum.h"
#include "io/container.h"
#include "support.h"

namespace nearmost::test {
namespace {

constexpr std::size_t kDimension = 4;

// Hides the length and the address of the bytes, as an object store would.
class OpaqueReader final : public RangeReader {
 public:
  explicit OpaqueReader(std::span<const std::byte> bytes) : inner_(memory_reader(bytes)) {}
  void read(std::span<const ReadRange> ranges) const override { inner_->read(ranges); }

 private:
  std::shared_ptr<RangeReader> inner_;
};

std::vector<std::byte> file_of(const BuildOptions& options, std::size_t rows) {
  std::vector<float> values = gaussians(rows * kDimension, 1);
  std::copy_n(values.begin(), kDimension, values.end() - kDimension);
  std::vector<std::int64_t> ids(rows);
  for (std::size_t i = 0; i < rows; ++i) ids[i] = static_cast<std::int64_t>(i * i) - 5;
  return bytes_of(build({values, kDimension}, ids, options));
}

Results search(const Index& index) {
  return index.search(gaussians(3 * index.dimension(), 2), {.k = 5, .refine = true},
                      {.threads = 1});
}

void for_each_damaged_copy(const std::vector<std::byte>& file, std::size_t step,
                           const std::function<void(const std::shared_ptr<RangeReader>&)>& check) {
  const auto both_ways = [&](const std::vector<std::byte>& copy) {
    check(memory_reader(copy));
    check(std::make_shared<OpaqueReader>(copy));
  };
  for (std::size_t i = 0; i < file.size() && !testing::Test::HasFailure();
       i += i < 1500 ? 1 : step) {
    SCOPED_TRACE(i);
    both_ways({file.data(), file.data() + i});
    std::vector<std::byte> flipped = file;
    flipped[i] ^= std::byte{1} << (i % 8);
    both_ways(flipped);
  }
}

void check_container(const BuildOptions& options, std::size_t rows, std::size_t step) {
  const auto file = file_of(options, rows);
  const Results expected = search(open(memory_reader(file)));
  for_each_damaged_copy(file, step, [&](const auto& reader) {
    EXPECT_TRUE(fails_with(ErrorCode::data_loss, "the input",
                           [&] {
                             const Index index = open(reader);
                             const Results results = search(index);
                             EXPECT_EQ(results.ids, expected.ids);
                             EXPECT_EQ(results.distances, expected.distances);
                           }) ||
                fails_with(ErrorCode::data_loss, "the input", [&] { open(reader).verify(); }));
  });
}

TEST(Damage, ToAFlatFileIsCaughtOrHarmless) {
  check_container(Flat{Metric::l2, {.quantize = Encoding::int4}}, 40, 1);
}

TEST(Damage, ToAGraphFileIsCaughtOrHarmless) {
  check_container(Hnsw{.metric = Metric::inner_product, .m = 4}, 1100, 97);
}

TEST(Damage, DISABLED_LongToEveryByteOfAGraphFileIsCaughtOrHarmless) {
  check_container(Vamana{.metric = Metric::l2, .max_degree = 4}, 1001, 1);
}

TEST(Damage, ToAPaimonFileGivesAnErrorOrAnAnswer) {
  std::size_t errors = 0;
  const auto file = file_of(IvfFlat{Metric::cosine, 3}, 60);
  EXPECT_EQ(open(memory_reader(file)).verify(), Verified::structure);
  for_each_damaged_copy(file, 1, [&](const auto& reader) {
    try {
      const Index index = open(reader);
      EXPECT_EQ(search(index).ids.size(), 15);
      index.verify();
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::internal);
      ++errors;
    }
  });
  EXPECT_GE(errors, 2 * file.size());
}

TEST(Damage, ALaterVersionIsNotSupported) {
  auto file = file_of(Flat{Metric::l2}, 3);
  store(std::uint32_t{2}, &file[8]);
  store(checksum(std::span(file).first(56)), &file[56]);
  EXPECT_TRUE(
      fails_with(ErrorCode::not_supported, "version 2", [&] { open(memory_reader(file)); }));
}

TEST(Damage, AFailedReadFailsOnlyThatSearch) {
  struct Flaky final : RangeReader {
    std::shared_ptr<RangeReader> inner;
    mutable int reads_left = -1;
    void read(std::span<const ReadRange> ranges) const override {
      if (reads_left-- == 0) throw Error(ErrorCode::unavailable, "the store is down");
      inner->read(ranges);
    }
  };
  for (const BuildOptions& options :
       std::vector<BuildOptions>{Flat{Metric::l2}, IvfFlat{Metric::l2}, Hnsw{Metric::l2}}) {
    const auto file = file_of(options, 1500);
    const Results expected = search(open(memory_reader(file)));
    for (int reads = 0;; ++reads) {
      const auto reader = std::make_shared<Flaky>();
      reader->inner = memory_reader(file);
      const Index index = open(reader);
      reader->reads_left = reads;
      if (!fails_with(ErrorCode::unavailable, "down", [&] { search(index); })) {
        EXPECT_GT(reads, 0);
        break;
      }
      EXPECT_EQ(search(index).ids, expected.ids);
    }
  }
}

}  // namespace
}  // namespace nearmost::test
