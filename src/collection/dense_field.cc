#include <array>

#include "codec/scorer.h"
#include "collection/vector_field.h"

namespace nearmost {
namespace {

class DenseField final : public VectorField {
 public:
  explicit DenseField(const Field& field)
      : VectorField(field, nearmost::build(Rows{{}, field.dimension}, {}, build_options(field))),
        options_(build_options(field)),
        scorer_{metric(), format().codec()} {}

  void search(const Index& index, const Vectors& queries, const SearchOptions& options,
              const ResultSpans& out, const Context& context) const override {
    index.search(queries.floats(), options, out, context);
  }

  std::vector<Group> search_groups(const Index& index, const Vectors& query,
                                   const GroupOptions& groups, const SearchOptions& options,
                                   const Context& context) const override {
    return index.search_groups(query.floats(), groups, options, context);
  }

  void score(const Vectors& queries, std::size_t query, std::span<const std::string_view> cells,
             float* distances) const override {
    std::array<const std::byte*, kMostScoredAtOnce> rows;
    for (std::size_t i = 0; i < cells.size(); ++i) rows[i] = bytes_in(cells[i]).data();
    scorer_.score(Query(rows_of(queries).slice(query, 1).values),
                  std::span(rows).first(cells.size()), distances);
  }

 private:
  Rows rows_of(const Vectors& vectors) const { return {vectors.floats(), scorer_.dimension()}; }

  std::string_view quantized_part(std::string_view cell) const override { return cell; }

  Index build_from(const Vectors& vectors, Ids ids, const Context& context) const override {
    return nearmost::build(rows_of(vectors), ids, options_, context);
  }

  void add_to(Index& index, const Vectors& vectors, Ids ids,
              const Context& context) const override {
    index.add(rows_of(vectors), ids, context);
  }

  BuildOptions options_;
  Scorer scorer_;
};

}  // namespace

std::shared_ptr<const VectorField> dense_field(const Field& field) {
  return std::make_shared<DenseField>(field);
}

}  // namespace nearmost
