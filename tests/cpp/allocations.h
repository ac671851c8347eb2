#pragma once

#include <cstddef>

// Counts and fails this thread's calls of operator new, in the programs that link allocations.cc.
namespace nearmost::test {

std::size_t allocations();

// Lets `skipped` exposed allocations succeed, and fails the next one.
void fail_allocation_after(std::size_t skipped);
bool has_allocation_failed();

// Says whether allocations may fail while it lives. They may not by default.
class Exposed {
 public:
  explicit Exposed(bool is_exposed = true);
  Exposed(const Exposed&) = delete;
  Exposed& operator=(const Exposed&) = delete;
  ~Exposed();

 private:
  bool was_exposed_;
};

}  // namespace nearmost::test
