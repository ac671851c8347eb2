// See __init__.py.
#include <nearmost/nearmost.h>

#include <chrono>
#include <iostream>
#include <utility>
#include <vector>

namespace {

nearmost::Filter multiples_of(std::int64_t spacing, std::uint64_t rows) {
  std::vector<std::int64_t> ids;
  for (std::int64_t id = 0; std::cmp_less(id, rows); id += spacing) ids.push_back(id);
  return nearmost::Filter::of_ids(ids);
}

}  // namespace

int main(int count_given, char** given) try {
  const std::vector<std::string> arguments(given + 1, given + count_given);
  const nearmost::Index index = nearmost::open(arguments.at(0));
  index.optimize_for_search();
  const auto file = nearmost::mapped_reader(arguments.at(1));
  const std::span values(reinterpret_cast<const float*>(file->view().data()),
                         file->view().size() / sizeof(float));
  const nearmost::Rows queries{values, index.dimension()};
  const nearmost::Context context{.threads = std::stoul(arguments.at(2))};

  std::int64_t k = 0;
  std::int64_t nprobe = 0;
  std::int64_t spacing = 0;
  for (std::size_t together = 0, count = 0;
       std::cin >> k >> nprobe >> spacing >> together >> count;) {
    nearmost::SearchOptions options{.k = k};
    if (nprobe != 0) options.width = nearmost::Nprobe{nprobe};
    if (spacing > 1) options.filter = multiples_of(spacing, index.count());
    std::vector<std::int64_t> ids(together * k);
    std::vector<float> distances(ids.size());
    std::int64_t sum = 0;
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t first = 0; first < count; first += together) {
      index.search(queries.slice(first, together).values, options, {ids, distances}, context);
      for (std::size_t i = 0; i < together; ++i) sum += ids[i * k];
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << ' ' << sum << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
