#pragma once

#include <cstdint>

#include "base/job.h"

namespace nearmost {

struct SearchStats;

struct ReadCost {
  std::uint64_t bytes = 0;
  std::uint64_t requests = 0;
  std::uint64_t rounds = 0;

  ReadCost& operator+=(const ReadCost& more);
  void add_to(SearchStats& stats) const;
};

// While it lives, this thread's reads belong to one job, however deep they are made: they are
// counted here, and one that waits for a server ends when the job should. An inner scope hides its
// reads from an outer one.
class ReadScope {
 public:
  explicit ReadScope(Job& job);
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;
  ~ReadScope();

  const ReadCost& cost() const { return cost_; }

  // These act on the thread's innermost scope, if it has one.
  static void check();
  static void charge(const ReadCost& cost);
  // Charges `asked`, unless `read` charges what it really took.
  static void charge_for(const ReadCost& asked, FunctionRef<void()> read);

 private:
  Job& job_;
  ReadScope* outer_;
  ReadCost cost_;
};

}  // namespace nearmost
