// Builds an index, saves it, opens it and searches it.
#include <nearmost/nearmost.h>

#include <cmath>
#include <iostream>
#include <vector>

int main() try {
  constexpr std::size_t kDimension = 32;
  std::vector<float> values(5000 * kDimension);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(std::sin(i * i));
  const nearmost::Rows rows{values, kDimension};

  nearmost::build(rows, {}, nearmost::Hnsw{.metric = nearmost::Metric::cosine}).save("docs.index");

  const nearmost::Index index = nearmost::open("docs.index");
  const nearmost::Results hits =
      index.search(rows.slice(42, 1).values, {.k = 3, .width = nearmost::Ef{64}});
  for (std::size_t i = 0; i < hits.k; ++i)
    std::cout << hits.ids[i] << ' ' << hits.distances[i] << '\n';
} catch (const nearmost::Error& error) {
  std::cerr << nearmost::to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
}
