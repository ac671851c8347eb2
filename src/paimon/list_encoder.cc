#include "paimon/list_encoder.h"

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/scratch.h"
#include "rank/metric.h"

namespace nearmost::paimon {
namespace {

struct HeldRows : std::vector<float> {};

}  // namespace

void for_each_block(const ListSpool& spool, std::size_t list, Metric metric, Job& job,
                    FunctionRef<void(std::size_t, Rows)> encode) {
  const std::size_t dimension = spool.dimension();
  const std::size_t most = round_up(4 * rows_per_task(4 * dimension), kBlockRows) * dimension;
  const Scratch<HeldRows> held;
  held->clear();
  std::size_t done = 0;
  const auto encode_held = [&] {
    const Rows rows{*held, dimension};
    job.for_ranges(rows.count(), kBlockRows, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; metric == Metric::cosine && i < end; ++i) {
        normalize({rows.row(i), dimension}, &(*held)[i * dimension]);
      }
      encode(done + begin, rows.slice(begin, end - begin));
    });
    done += rows.count();
    held->clear();
  };
  spool.for_each_row(list, [&](const float* row) {
    held->insert(held->end(), row, row + dimension);
    if (held->size() == most) encode_held();
  });
  encode_held();
}

}  // namespace nearmost::paimon
