#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "base/arithmetic.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace nearmost {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::byte* map_pages(std::size_t size, Fill fill) {
  if (size > std::size_t{1} << 56) throw std::bad_alloc();
  // Huge pages need aligned addresses, so map one more and trim both ends.
  const std::size_t length = round_up(size, kHugePage);
  void* mapped =
      mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | (fill == Fill::sparse ? MAP_NORESERVE : 0), -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address, kHugePage) - address;
  std::byte* start = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(start + length, kHugePage - lead);
  madvise(start, size / kHugePage * kHugePage,
          fill == Fill::dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return start;
}

std::byte* allocate(std::size_t size, Fill fill) {
  if (size >= kHugePage) return map_pages(size, fill);
  void* memory = ::operator new(size, std::align_val_t{kCacheLine});
  return static_cast<std::byte*>(std::memset(memory, 0, size));
}

}  // namespace

Buffer::Buffer(std::size_t size, Fill fill) : memory_(allocate(size, fill), Release{size}) {}

void Buffer::Release::operator()(std::byte* memory) const {
  if (size >= kHugePage) {
    munmap(memory, round_up(size, kHugePage));
  } else {
    ::operator delete(memory, std::align_val_t{kCacheLine});
  }
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

SharedBytes SharedBytes::of(Buffer buffer) {
  auto owner = std::make_shared<const Buffer>(std::move(buffer));
  return {owner->bytes(), owner};
}

}  // namespace nearmost
