#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "index/engine.h"
#include "sparse/row_scan.h"

namespace nearmost {

// The part that sparse indexes share: the linear scan, the two stages of a search on rounded
// values, and the file.
class SparseEngine : public Engine {
 public:
  // `container` is null if the index was built in memory.
  SparseEngine(std::string_view type, SparseTable table,
               std::shared_ptr<const Container> container);

  Fidelity fidelity() const override;
  float query_limit(const SearchOptions& options) const override;
  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override;
  void search_sparse(const SparseRows& vectors, QueryStates queries, const SearchOptions& options,
                     const RowFilter& filter, Job& job) const override;
  Verified verify(Job& job) const override;
  void write(Sink& sink, const OptionMap& notes, Job& job) const override;
  void stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                 Job& job) const override;

 protected:
  // Comes before the first stages of this many queries.
  virtual void prepare(std::size_t queries, Job& job) const = 0;
  // Searches the representation, for a query that has been rounded like it.
  virtual void first_stage(const RowScan& scan, const SearchOptions& options, Job& job) const = 0;
  // How many candidates a refining search takes from the first stage.
  virtual std::size_t candidates_to_refine(std::size_t k, const SearchOptions& options) const = 0;
  virtual void save_structure(ContainerContents& /*contents*/) const {}

  const SparseTable& table() const { return table_; }
  const std::shared_ptr<const Container>& container() const { return container_; }

 private:
  void search_one(SparseVector query, QueryState& state, const SearchOptions& options,
                  const RowFilter& filter, Job& job) const;

  SparseTable table_;
  std::shared_ptr<const Container> container_;
};

}  // namespace nearmost
