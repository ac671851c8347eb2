#include <fstream>
#include <string>

#include "fuzz/targets.h"
#include "support.h"

namespace nearmost::test {
namespace {

const Context kOneThread{.threads = 1};
const CollectionOptions kReading{.read_only = true, .background = false, .threads = 1};

Document document(std::int64_t n) {
  const auto x = static_cast<float>(n);
  return {{"key", "k" + std::to_string(n)},
          {"n", n % 3 == 0 ? Value() : Value(n)},
          {"s", std::string(n, 'a')},
          {"tags", std::vector<Value>(n % 3, "t")},
          {"when", Timestamp{n}},
          {"v", std::vector<float>{x, 1}},
          {"w", SparsePairs{{static_cast<std::uint32_t>(n)}, {x}}}};
}

// A sealed segment with its indexes, and a log of inserts and a deletion.
class Sample {
 public:
  Sample() {
    const BuildOptions invert{{"type", "invert"}};
    Collection books = Collection::create(
        folder_.path(),
        {.fields =
             {{.name = "n", .nullable = true, .index = invert},
              {.name = "s", .type = Type::string, .index = invert},
              {.name = "tags", .type = Type::string, .array = true, .index = invert},
              {.name = "when", .type = Type::timestamp},
              {.name = "v", .type = Type::vector_fp32, .dimension = 2, .index = Flat{Metric::l2}},
              {.name = "w", .type = Type::sparse_fp32}}},
        {.background = false});
    for (std::int64_t n = 0; n < 8; ++n) {
      std::ignore = books.insert(books.batch(std::vector{document(n)}));
      if (n == 5) books.flush();
    }
    std::ignore = books.remove(std::vector<Value>{"k1"});
  }

  const std::filesystem::path& path() const { return folder_.path(); }

  // The first file whose name ends so.
  std::filesystem::path file(std::string_view ending) const {
    std::filesystem::path first;
    for (const auto& entry : std::filesystem::directory_iterator(path())) {
      const bool is_earlier = first.empty() || entry.path() < first;
      if (is_earlier && entry.path().native().ends_with(ending)) first = entry.path();
    }
    return first;
  }

 private:
  TemporaryFolder folder_;
};

void query(const Collection& books, const Where& where) {
  const std::vector<float> vector = {1, 2};
  const auto results = books.query({"v", vector}, where, {.include_vectors = true}, kOneThread);
  for (std::size_t i = 0; i < results[0].size(); ++i) results[0].fields(i);
}

// Feeds the input to the collection as one of its files.
FuzzTarget file_target(std::string_view name, std::string_view ending) {
  const auto seeds = [ending] {
    const Sample sample;
    const auto reader = mapped_reader(sample.file(ending));
    return std::vector<Bytes>{Bytes(reader->view().begin(), reader->view().end())};
  };
  auto use = [ending,
              sample = std::shared_ptr<Sample>()](std::span<const std::byte> bytes) mutable {
    if (!sample) sample = std::make_shared<Sample>();
    std::ofstream(sample->file(ending), std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    const Collection books = Collection::open(sample->path(), kReading);
    query(books, {});
    query(books, {"n > 1 OR s LIKE 'a%' AND tags CONTAIN_ANY ('t') AND array_length(tags) < 2"});
    books.query({"w", StoredKeys{{"k2"}}}, {}, {}, kOneThread);
    books.fetch(std::vector<Value>{"k4", "k7", "absent"});
    books.verify(kOneThread);
  };
  return {name, seeds, use};
}

std::vector<Bytes> filter_seeds() {
  std::vector<Bytes> seeds;
  for (const std::string_view text :
       {"n >= 2 AND NOT (s LIKE 'a\\_%' OR key = \"k1\") -- remark",
        "n NOT BETWEEN -1 AND :n OR n IS NULL /* remark */ OR s IN ('a', 'b')",
        "tags CONTAIN_ALL ('t') AND array_length(tags) != 1 AND when < '2020-01-02T03:04:05.6Z'"}) {
    const auto bytes = std::as_bytes(std::span(text));
    seeds.emplace_back(bytes.begin(), bytes.end());
  }
  return seeds;
}

void use_filter(std::span<const std::byte> bytes) {
  static const Sample sample;
  static const Collection books = Collection::open(sample.path(), kReading);
  const std::string text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  query(books, {text, text.find(":n") == std::string::npos ? Document() : Document{{"n", 4}}});
}

}  // namespace

std::vector<FuzzTarget> collection_targets() {
  return {file_target("manifest", "MANIFEST"),
          file_target("log", ".log"),
          file_target("documents", ".docs"),
          file_target("invert", ".invert"),
          {"filter", filter_seeds, use_filter}};
}

}  // namespace nearmost::test
