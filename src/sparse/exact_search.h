#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "sparse/postings.h"
#include "sparse/row_scan.h"

namespace nearmost {

// Finds what RowScan::scan_all() finds, through posting lists. They are made from the rows when a
// search first needs them, and copies share them. Safe for concurrent use.
class ExactSearch {
 public:
  // Rows whose lists would exceed the budget are scanned.
  explicit ExactSearch(std::uint64_t memory_budget) : memory_budget_(memory_budget) {}

  // For vectors that have grown. Each row's lists are made again a logarithmic number of times.
  ExactSearch covering(const StoredVectors& vectors) const;
  // Makes the lists that are missing. It must come before search().
  void prepare(const StoredVectors& vectors, Job& job) const;
  void search(const RowScan& scan, Job& job) const;

 private:
  struct Run {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::mutex making;
    std::atomic<bool> is_made = false;
    std::optional<Postings> postings;
  };

  std::size_t listed() const { return runs_.empty() ? 0 : runs_.back()->end; }
  void scan_other_products(const RowScan& scan, Job& job) const;

  std::uint64_t memory_budget_;
  std::vector<std::shared_ptr<Run>> runs_;
};

}  // namespace nearmost
