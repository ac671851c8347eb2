// See __init__.py.
#include <nearmost/nearmost.h>

#include <chrono>
#include <iostream>
#include <vector>

int main(int count_given, char** given) try {
  const std::vector<std::string> arguments(given + 1, given + count_given);
  const nearmost::Index index = nearmost::open(arguments.at(0));
  index.optimize_for_search();
  const auto file = nearmost::mapped_reader(arguments.at(1));
  const std::span values(reinterpret_cast<const float*>(file->view().data()),
                         file->view().size() / sizeof(float));
  const nearmost::Rows queries{values, index.dimension()};
  const nearmost::Context context{.threads = std::stoul(arguments.at(2))};

  constexpr std::size_t kNeighbours = 10;
  std::int64_t nprobe = 0;
  for (std::size_t together = 0, count = 0; std::cin >> nprobe >> together >> count;) {
    std::vector<std::int64_t> ids(together * kNeighbours);
    std::vector<float> distances(ids.size());
    std::int64_t sum = 0;
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t first = 0; first < count; first += together) {
      index.search(queries.slice(first, together).values,
                   {.k = kNeighbours, .width = nearmost::Nprobe{nprobe}}, {ids, distances},
                   context);
      for (std::size_t i = 0; i < together; ++i) sum += ids[i * kNeighbours];
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << ' ' << sum << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
