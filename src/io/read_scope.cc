#include "io/read_scope.h"

#include <utility>

#include "nearmost/search.h"

namespace nearmost {
namespace {

thread_local ReadScope* innermost = nullptr;

}  // namespace

ReadCost& ReadCost::operator+=(const ReadCost& more) {
  bytes += more.bytes;
  requests += more.requests;
  rounds += more.rounds;
  return *this;
}

void ReadCost::add_to(SearchStats& stats) const {
  stats.bytes_read += bytes;
  stats.read_requests += requests;
  stats.read_rounds += rounds;
}

ReadScope::ReadScope(Job& job) : job_(job), outer_(std::exchange(innermost, this)) {}

ReadScope::~ReadScope() { innermost = outer_; }

void ReadScope::check() {
  if (innermost != nullptr) innermost->job_.check();
}

void ReadScope::charge(const ReadCost& cost) {
  if (innermost != nullptr) innermost->cost_ += cost;
}

void ReadScope::charge_for(const ReadCost& asked, FunctionRef<void()> read) {
  const auto rounds = [] { return innermost == nullptr ? 0 : innermost->cost_.rounds; };
  const std::uint64_t before = rounds();
  read();
  if (rounds() == before) charge(asked);
}

}  // namespace nearmost
