#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "base/job.h"

namespace nearmost {

struct SearchStats;

struct ReadCost {
  std::uint64_t bytes = 0;
  std::uint64_t requests = 0;
  std::uint64_t rounds = 0;

  ReadCost& operator+=(const ReadCost& more);
};

// How much of a read one query was the first to need.
struct ReadShare {
  SearchStats* stats;
  std::uint64_t weight;
};

// Divides the bytes and requests by weight. Each query with any weight waited for all the rounds.
void share_out(const ReadCost& cost, std::span<const ReadShare> shares);

// While it lives, this thread's reads belong to one job, however deep they are made: they are
// counted here, and one that waits for a server ends when the job should. What is not taken from
// a scope passes to the one around it.
class ReadScope {
 public:
  explicit ReadScope(Job& job);
  ReadScope(const ReadScope&) = delete;
  ReadScope& operator=(const ReadScope&) = delete;
  ~ReadScope();

  ReadCost take_cost() { return std::exchange(cost_, {}); }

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
