#include "allocations.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

namespace nearmost::test {
namespace {

thread_local std::size_t count = 0;
thread_local std::size_t exposed_count = 0;
thread_local std::size_t failing = SIZE_MAX;
thread_local bool may_fail = false;

void* allocate(std::size_t size, std::size_t alignment) {
  void* memory = nullptr;
  const bool is_made = posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)),
                                      std::max<std::size_t>(size, 1)) == 0;
  ++count;
  return is_made ? memory : nullptr;
}

void* allocate_or_throw(std::size_t size, std::size_t alignment) {
  void* memory = may_fail && exposed_count++ == failing ? nullptr : allocate(size, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

std::size_t allocations() { return count; }

void fail_allocation_after(std::size_t skipped) {
  exposed_count = 0;
  failing = skipped;
}

bool has_allocation_failed() { return exposed_count > failing; }

Exposed::Exposed(bool is_exposed) : was_exposed_(std::exchange(may_fail, is_exposed)) {}
Exposed::~Exposed() { may_fail = was_exposed_; }

}  // namespace nearmost::test

void* operator new(std::size_t size) { return nearmost::test::allocate_or_throw(size, 0); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return nearmost::test::allocate_or_throw(size, static_cast<std::size_t>(alignment));
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return nearmost::test::allocate(size, 0);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }
