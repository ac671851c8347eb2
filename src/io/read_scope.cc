#include "io/read_scope.h"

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

void share_out(const ReadCost& cost, std::span<const ReadShare> shares) {
  ReadCost left = cost;
  std::uint64_t weight_left = 0;
  for (const ReadShare& share : shares) weight_left += share.weight;
  for (const ReadShare& share : shares) {
    if (share.weight == 0) continue;
    const auto take_from = [&](std::uint64_t& amount) {
      const auto part =
          static_cast<std::uint64_t>(__uint128_t{amount} * share.weight / weight_left);
      amount -= part;
      return part;
    };
    share.stats->bytes_read += take_from(left.bytes);
    share.stats->read_requests += take_from(left.requests);
    share.stats->read_rounds += cost.rounds;
    weight_left -= share.weight;
  }
}

ReadScope::ReadScope(Job& job) : job_(job), outer_(std::exchange(innermost, this)) {}

ReadScope::~ReadScope() {
  innermost = outer_;
  charge(cost_);
}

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
