#include "disk/sector_cache.h"

#include "nearmost/options.h"

namespace nearmost {

void SectorCache::keep(std::uint64_t key, std::span<const std::byte> page) {
  if (page.size() > bytes_) return;
  pages_.insert(key, std::make_shared<std::vector<std::byte>>(page.begin(), page.end()),
                page.size());
}

std::shared_ptr<SectorCache> sector_cache(std::uint64_t max_buffer_size) {
  constexpr std::uint64_t kDefaultSize = std::uint64_t{64} << 20;
  return std::make_shared<SectorCache>(max_buffer_size == 0 ? kDefaultSize : max_buffer_size);
}

}  // namespace nearmost
