#pragma once

#include "index/engine.h"
#include "paimon/file.h"
#include "scan/part_loader.h"
#include "train/centroids.h"

namespace nearmost {

// Searches a Paimon IVF file of any type.
class PaimonEngine final : public Engine {
 public:
  PaimonEngine(paimon::IvfFile file, const OpenOptions& options);

  SearchKind search_kind() const override { return {.probes_lists = true}; }
  Fidelity fidelity() const override {
    return info_.type == "ivf_flat" ? Fidelity::exact : Fidelity::lossy;
  }
  bool is_paimon() const override { return true; }
  float query_limit(const SearchOptions& options) const override;
  void search(QueryStates queries, const SearchOptions& options, const RowFilter& filter,
              Job& job) const override;
  void preload(Job& job) const override { loader_.preload(job); }
  Verified verify(Job& job) const override;
  void write(Sink& sink, const OptionMap& /*notes*/, Job& job) const override {
    input_->copy_to(sink, size_, job);
  }
  std::vector<float> centroids() const override;
  ListContents read_list(std::size_t list) const override;

 private:
  std::shared_ptr<const Input> input_;
  std::uint64_t size_;
  Centroids centroids_;
  PartLoader loader_;
  std::shared_ptr<const CodeSpace> code_space_;
};

}  // namespace nearmost
