#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "index/table_engine.h"
#include "ivf/ivf_model.h"
#include "ivf/list_layout.h"
#include "store/allowed_rows.h"

namespace nearmost {

// Searches `ivf` and `ivf_rabitq`: a table whose rows lie list by list, so that a list is one read.
class IvfEngine final : public TableEngine {
 public:
  // What the snapshots of one index have in common.
  struct Design {
    IvfModel model;
    OptionMap details;
    OpenOptions options;
  };

  struct Contents {
    RowTable table;
    ListLayout layout;
    Column rabitq_codes;
  };

  // Groups a table that is in the order of adding, and whose rows have these lists.
  static Contents grouped(const Design& design, const RowTable& table,
                          std::span<const std::uint32_t> lists, Job& job);

  IvfEngine(std::shared_ptr<const Design> design, Contents contents, TableHome shared);

  SearchKind search_kind() const override { return {.probes_lists = true, .scales = true}; }
  Fidelity fidelity() const override {
    return is_rabitq() ? Fidelity::refinable : TableEngine::fidelity();
  }
  float query_limit(const SearchOptions& options) const override;
  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override;
  GroupFill group_fill(const SearchOptions& options) const override;
  void preload(Job& job) const override;
  void write(Sink& sink, const OptionMap& notes, Job& job) const override;
  std::shared_ptr<const Engine> with_rows(Rows rows, Ids ids, Job& job) const override;
  std::vector<float> centroids() const override;
  ListContents read_list(std::size_t list) const override;

 private:
  bool is_rabitq() const { return design_->model.rabitq().has_value(); }
  std::shared_ptr<const ListSource> list_source() const;
  void search_slots(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                    Job& job) const;
  void first_stage(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
                   Job& job) const override;
  bool suits_direct_scan(const QueryState& query, const SearchOptions& options,
                         const RowFilter& filter) const;
  void scan_allowed(QueryStates queries, const IdFilter& filter, Job& job) const;
  void save_structure(ContainerContents& contents, Job& job) const override;

  std::shared_ptr<const Design> design_;
  std::shared_ptr<const ListLayout> layout_;
  Column rabitq_codes_;
  PartLoader lists_;
  AllowedRows allowed_;
};

}  // namespace nearmost
