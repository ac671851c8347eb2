#include "ivf/ivf_model.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "ivf/probe.h"
#include "scan/sign_part.h"

namespace nearmost {
namespace {

class RabitqSpace final : public CodeSpace {
 public:
  explicit RabitqSpace(Rabitq rabitq) : rabitq_(std::move(rabitq)) {}

  std::size_t prepared_bytes() const override { return rabitq_.format().dimension * sizeof(float); }
  Query prepare(const Query& query, std::byte* room) const override {
    rabitq_.to_code_space(query.values, reinterpret_cast<float*>(room));
    return query.with_prepared(room);
  }

 private:
  Rabitq rabitq_;
};

// Widens the originals at `count` positions into `out`.
Rows decode_rows(const RowTable& table, std::size_t count,
                 FunctionRef<std::size_t(std::size_t)> position_of, const Buffer& out, Job& job) {
  const std::size_t dimension = table.format().dimension;
  const std::span<float> values = out.as<float>().first(count * dimension);
  job.for_ranges(count, 4 * rows_per_task(4 * dimension),
                 [&](std::size_t begin, std::size_t end, std::size_t) {
                   for (std::size_t i = begin; i < end; ++i) {
                     table.originals().decode(position_of(i), &values[i * dimension]);
                   }
                 });
  return {values, dimension};
}

}  // namespace

std::vector<float> train_on_table(const RowTable& table, const KMeansOptions& options,
                                  std::size_t most_rows, Job& job) {
  std::vector<std::uint32_t> sample(table.size());
  std::iota(sample.begin(), sample.end(), 0);
  if (most_rows < sample.size()) {
    Random(most_rows).shuffle(std::span(sample));
    sample.resize(most_rows);
  }
  const Buffer values(sample.size() * table.format().dimension * sizeof(float));
  const auto position_of = [&](std::size_t i) -> std::size_t { return sample[i]; };
  return train_kmeans(decode_rows(table, sample.size(), position_of, values, job), options, job);
}

IvfModel::IvfModel(const RowTable& table, std::vector<float> centroids,
                   std::optional<Rabitq> rabitq)
    : for_rows_(centroids_for_rows(centroids, table.format().dimension, table.format().metric)),
      rabitq_(std::move(rabitq)) {
  const RowFormat& format = table.format();
  if (rabitq_) code_space_ = std::make_unique<RabitqSpace>(*rabitq_);
  for (std::size_t i = 0; format.rotate && i < centroids.size(); i += format.dimension) {
    table.quantizer()->rotation()->apply(std::span(centroids).subspan(i, format.dimension));
  }
  if (format.rotate || format.metric == Metric::inner_product) {
    for_queries_ = centroids_for_queries(std::move(centroids), format.dimension, format.metric);
  }
}

void IvfModel::save(ContainerContents& contents) const {
  const auto values = centroids().values;
  contents.add("centroids", Column::of(std::vector(values.begin(), values.end())));
  if (!rabitq_) return;
  contents.add("rabitq_rotation", Column::of(rabitq_->rotation().sign_bits()));
  contents.add("rabitq_scale", Column::of(std::vector{rabitq_->scale()}));
}

std::vector<std::uint32_t> IvfModel::assign(const RowTable& table, std::size_t first,
                                            Job& job) const {
  const std::size_t row_bytes = table.format().dimension * sizeof(float);
  std::vector<std::uint32_t> lists(table.size() - first);
  const std::size_t step = std::min(lists.size(), 16 * rows_per_task(row_bytes));
  const bool is_plain = table.originals().scorer.codec->is_plain();
  const Buffer widened(is_plain ? 0 : step * row_bytes);
  job.begin("assigning", lists.size());
  for (std::size_t done = 0; done < lists.size(); done += step) {
    const std::size_t count = std::min(step, lists.size() - done);
    const auto position_of = [&](std::size_t i) { return first + done + i; };
    const Rows rows = is_plain ? Rows{} : decode_rows(table, count, position_of, widened, job);
    const auto vector_of = [&](std::size_t i) {
      return is_plain ? reinterpret_cast<const float*>(table.originals().column.row(position_of(i)))
                      : rows.row(i);
    };
    for_rows_.nearest(count, vector_of, 1, &lists[done], job);
    job.advance(count);
  }
  return lists;
}

SharedBytes IvfModel::encode(const RowTable& table, std::span<const std::uint32_t> lists,
                             Job& job) const {
  const SignFormat& format = rabitq_->format();
  const std::size_t first = table.size() - lists.size();
  Buffer codes(lists.size() * format.row_bytes());
  job.begin("encoding", lists.size());
  job.for_ranges(
      lists.size(), rows_per_task(format.row_bytes()),
      [&](std::size_t begin, std::size_t end, std::size_t) {
        std::vector<float> original(table.format().dimension);
        std::vector<float> vector(format.dimension);
        std::vector<float> centroid(format.dimension);
        for (std::size_t i = begin; i < end; ++i) {
          if (i == begin || lists[i] != lists[i - 1]) {
            rabitq_->to_code_space(centroids().slice(lists[i], 1).values, centroid.data());
          }
          table.originals().decode(first + i, original.data());
          rabitq_->to_code_space(original, vector.data());
          rabitq_->encode(vector.data(), centroid.data(), codes.data() + i * format.row_bytes());
        }
        job.advance(end - begin);
      });
  return SharedBytes::of(std::move(codes));
}

std::shared_ptr<const Part> IvfModel::part_of(std::size_t list, const RowRun& run) const {
  std::vector<float> centroid(rabitq_->format().dimension);
  rabitq_->to_code_space(centroids().slice(list, 1).values, centroid.data());
  return std::make_shared<SignPart>(rabitq_->format(), run, centroid);
}

}  // namespace nearmost
