#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "index/engine.h"
#include "index/option_reader.h"
#include "scan/part_loader.h"
#include "store/row_table.h"

namespace nearmost {

// What the snapshots of one index share.
struct TableHome {
  std::shared_ptr<const Container> container;  // null if the index was built in memory
  std::shared_ptr<PartCache> cache;

  TableHome(std::shared_ptr<const Container> file, const OpenOptions& options)
      : container(std::move(file)), cache(std::make_shared<PartCache>(options.memory_budget)) {}
};

// Opens the table of a saved index. `read_own` reads the type's own options.
RowTable open_table(const Container& container, FunctionRef<void(OptionReader&)> read_own);

// The part that dense indexes in our container share: the linear scan, the two stages of a search
// on quantised rows, and the file.
class TableEngine : public Engine {
 public:
  TableEngine(std::string_view type, RowTable table, TableHome home);

  Fidelity fidelity() const override;
  float query_limit(const SearchOptions& options) const override;
  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override;
  GroupFill group_fill(const SearchOptions& options) const override;
  Verified verify(Job& job) const override;
  void write(Sink& sink, const OptionMap& notes, Job& job) const override;
  std::shared_ptr<const Engine> exact_twin() const override;
  void stand_ins(std::span<const std::uint32_t> positions, SparseBuffer& queries,
                 Job& job) const override;

 protected:
  // Searches the representation, for queries that have been through its encoder.
  virtual void first_stage(QueryStates queries, const SearchOptions& options,
                           const RowFilter& filter, Job& job) const = 0;
  // How many candidates a refining search takes from the first stage.
  virtual std::size_t candidates_to_refine(std::size_t k, const SearchOptions& options) const;
  virtual void save_structure(ContainerContents& /*contents*/, Job& /*job*/) const {}

  const RowTable& table() const { return table_; }
  const TableHome& home() const { return home_; }
  // Checks the rows, and returns the table with them.
  RowTable table_with(Rows rows, Ids ids, Job& job) const;
  // Scores every eligible row of the representation.
  void scan(QueryStates queries, const RowFilter& filter, Job& job) const;
  // Keeps the k best of each query's candidates, scored again from the originals.
  void refine(QueryStates queries, std::size_t k, const SearchOptions& options, Job& job) const;
  void preload_scan(Job& job) const { representation_.preload(job); }

 private:
  void scan(const PartLoader& rows, QueryStates queries, const RowFilter& filter, Job& job) const;

  RowTable table_;
  TableHome home_;
  PartLoader originals_;
  PartLoader representation_;
};

}  // namespace nearmost
