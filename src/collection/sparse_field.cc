#include "collection/vector_field.h"
#include "sparse/product.h"

namespace nearmost {
namespace {

class SparseField final : public VectorField {
 public:
  explicit SparseField(const Field& field)
      : VectorField(field, nearmost::build(Vectors().sparse(), {}, build_options(field))),
        options_(build_options(field)) {}

  void search(const Index& index, const Vectors& queries, const SearchOptions& options,
              const ResultSpans& out, const Context& context) const override {
    index.search(queries.sparse(), options, out, context);
  }

  std::vector<Group> search_groups(const Index& index, const Vectors& query,
                                   const GroupOptions& groups, const SearchOptions& options,
                                   const Context& context) const override {
    return index.search_groups(query.sparse(), groups, options, context);
  }

  void score(const Vectors& queries, std::size_t query, std::span<const std::string_view> cells,
             float* distances) const override {
    for (const std::string_view cell : cells) {
      const StoredVector row{bytes_in(cell).data(), bytes_in(quantized_part(cell)).data(),
                             quantized_part(cell).size() / sizeof(float)};
      *distances++ = distance_of(merged_product(row_of(queries.sparse(), query), row));
    }
  }

 private:
  std::string_view quantized_part(std::string_view cell) const override {
    return cell.substr(cell.size() / 2);
  }

  Index build_from(const Vectors& vectors, Ids ids, const Context& context) const override {
    return nearmost::build(vectors.sparse(), ids, options_, context);
  }

  void add_to(Index& index, const Vectors& vectors, Ids ids,
              const Context& context) const override {
    index.add(vectors.sparse(), ids, context);
  }

  BuildOptions options_;
};

}  // namespace

std::shared_ptr<const VectorField> sparse_field(const Field& field) {
  return std::make_shared<SparseField>(field);
}

}  // namespace nearmost
