#include <optional>

#include "allocations.h"
#include "support.h"

namespace nearmost::test {
namespace {

const Context kOneThread{.threads = 1};

struct Case {
  const char* name;
  BuildOptions options;
  std::size_t rows;  // A graph needs over 1,000.
  std::size_t dimension;
  bool takes_rows = true;

  friend std::ostream& operator<<(std::ostream& out, const Case& one) { return out << one.name; }
};

const Case kCases[] = {
    {"flat", Flat{Metric::l2, {.quantize = Encoding::int4}}, 300, 8},
    {"ivf", Ivf{.metric = Metric::cosine, .nlist = 3}, 300, 8},
    {"ivf_rabitq", IvfRabitq{.metric = Metric::l2, .nlist = 3}, 100, 64},
    {"ivf_flat", IvfFlat{Metric::l2, 3}, 300, 8, false},
    {"ivf_sq", IvfSq{Metric::l2, 2}, 100, 8, false},
    {"ivf_pq", IvfPq{Metric::l2, 2, 2, 4, true}, 100, 4, false},
    {"ivf_rq", IvfRq{Metric::l2, 2, 3}, 100, 8, false},
    {"hnsw", Hnsw{.metric = Metric::inner_product, .m = 4}, 1010, 4},
    {"vamana", Vamana{.metric = Metric::l2, .max_degree = 4}, 1010, 4},
    {"diskann", Diskann{.metric = Metric::l2, .max_degree = 4}, 1010, 4},
};

class FailingReader final : public RangeReader {
 public:
  FailingReader(std::span<const std::byte> bytes, std::size_t failing)
      : inner_(memory_reader(bytes)), failing_(failing) {}

  void read(std::span<const ReadRange> ranges) const override {
    if (reads_++ == failing_) throw Error(ErrorCode::resource_exhausted, "the read failed");
    inner_->read(ranges);
  }
  std::size_t max_ranges() const override { return 1; }
  bool has_failed() const { return reads_ > failing_; }

 private:
  std::shared_ptr<RangeReader> inner_;
  std::size_t failing_;
  mutable std::size_t reads_ = 0;
};

// A run has one fault, so a call that meets it must work the second time.
template <class Call>
auto retried(const Call& call) {
  try {
    const Exposed exposed;
    return call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::resource_exhausted) << error.what();
  }
  return call();
}

// All that a user could see of an index.
struct Outcome {
  std::vector<std::int64_t> ids;
  std::vector<float> distances;
  std::vector<std::byte> saved;

  bool operator==(const Outcome&) const = default;
};

class Faults : public testing::TestWithParam<Case> {
 protected:
  Index built() const {
    return retried([&] { return build(rows(), {}, GetParam().options, kOneThread); });
  }

  Outcome use(const std::shared_ptr<RangeReader>& reader) const {
    Index index = retried([&] { return open(reader); });
    Outcome outcome;
    const auto search = [&](std::size_t count, const SearchOptions& options) {
      const Results results =
          retried([&] { return index.search(rows().slice(0, count).values, options, kOneThread); });
      outcome.ids.insert(outcome.ids.end(), results.ids.begin(), results.ids.end());
      outcome.distances.insert(outcome.distances.end(), results.distances.begin(),
                               results.distances.end());
    };
    search(1, {.k = 3});
    search(20, {.k = 5, .filter = Filter::of_ids(std::vector<std::int64_t>{1, 5, 20, 70})});
    retried([&] { index.optimize_for_search(kOneThread); });
    retried([&] { index.verify(kOneThread); });
    if (GetParam().takes_rows) retried([&] { index.add(rows().slice(3, 2), {}, kOneThread); });
    search(20, {.k = 5, .refine = true});
    outcome.saved = retried([&] {
      ByteSink sink;
      index.save(sink, kOneThread);
      return std::move(sink.bytes);
    });
    return outcome;
  }

  // Fails each allocation in turn, or with `spacing` an ever thinner sample of them.
  static void fail_allocations(std::size_t spacing, const std::function<void()>& check) {
    std::size_t skipped = 0;
    do {
      SCOPED_TRACE(testing::Message() << "allocation " << skipped);
      fail_allocation_after(skipped);
      check();
      skipped += 1 + skipped / spacing;
    } while (has_allocation_failed() && !HasFailure());
    fail_allocation_after(SIZE_MAX);
    EXPECT_GT(skipped, 10);
  }

  void fail_builds(std::size_t spacing) const {
    const auto file = bytes_of(built());
    fail_allocations(spacing, [&] { EXPECT_TRUE(bytes_of(built()) == file); });
  }

  void fail_uses(std::size_t spacing) const {
    const auto file = bytes_of(built());
    const Outcome expected = use(memory_reader(file));
    fail_allocations(spacing, [&] { EXPECT_TRUE(use(memory_reader(file)) == expected); });
    fail_allocations(spacing, [&] {
      EXPECT_TRUE(use(std::make_shared<FailingReader>(file, SIZE_MAX)) == expected);
    });
  }

 private:
  Rows rows() const { return {values_, GetParam().dimension}; }

  std::vector<float> values_ = gaussians(GetParam().rows * GetParam().dimension, 1);
};

INSTANTIATE_TEST_SUITE_P(, Faults, testing::ValuesIn(kCases), testing::PrintToStringParamName());

TEST_P(Faults, AFailedReadGivesAnErrorAndChangesNothing) {
  const auto file = bytes_of(built());
  const Outcome expected = use(memory_reader(file));
  std::size_t failing = 0;
  for (bool has_failed = true; has_failed && !HasFailure(); ++failing) {
    const auto reader = std::make_shared<FailingReader>(file, failing);
    EXPECT_TRUE(use(reader) == expected) << "read " << failing;
    has_failed = reader->has_failed();
  }
  EXPECT_GT(failing, 2);
}

TEST_P(Faults, AFailedAllocationGivesAnErrorAndChangesNothing) {
  fail_uses(30);
  fail_builds(3);
}

TEST_P(Faults, DISABLED_LongEveryAllocationOfASearchMayFail) {
  fail_uses(SIZE_MAX);
  fail_builds(200);
}

}  // namespace
}  // namespace nearmost::test
