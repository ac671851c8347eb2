#include "scan/part_loader.h"

#include <vector>

#include "io/range_runs.h"
#include "io/read_scope.h"

namespace nearmost {

PartLoader::PartLoader(std::shared_ptr<const ListSource> source, std::shared_ptr<PartCache> cache,
                       std::uint64_t tag)
    : source_(std::move(source)), cache_(std::move(cache)), tag_(tag) {}

std::uint64_t PartLoader::key_of(PartId id) const {
  return tag_ << 62 | std::uint64_t{id.index} << 31 | id.list;
}

void PartLoader::expect(std::span<const std::uint32_t> lists) const {
  cache_->warm(lists, [&](std::uint32_t list) { return key_of({list, 0}); });
}

WantedPart PartLoader::want(PartId id, std::size_t queries) const {
  WantedPart wanted{id, source_->size_of(id), queries, cache_->find(key_of(id))};
  // Another snapshot's version of a growing part.
  if (wanted.part && wanted.part->rows() != wanted.size.rows) wanted.part.reset();
  return wanted;
}

PartBytes PartLoader::read(std::span<const WantedPart> wanted) const {
  PartBytes bytes;
  std::vector<Extent> extents;
  std::uint64_t stored_bytes = 0;
  const Input* input = nullptr;
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    if (wanted[place].part) continue;
    const std::size_t first = extents.size();
    input = source_->plan(wanted[place].id, extents);
    bytes.missing.push_back({place, first, extents.size() - first});
    stored_bytes += wanted[place].size.stored_bytes;
  }
  if (bytes.missing.empty()) return bytes;
  // The first use of a mapped part is what fetches it.
  const bool is_in_place = input == nullptr || input->in_place();
  if (is_in_place) ReadScope::charge({stored_bytes, bytes.missing.size(), 1});
  if (extents.empty()) return bytes;
  bytes.extents =
      (source_->copies_fetched_bytes() ? fetch_joined(*input, extents) : input->fetch(extents))
          .extents;
  bytes.took_a_read = !is_in_place;
  return bytes;
}

void PartLoader::make_missing(std::span<WantedPart> wanted, const PartBytes& bytes,
                              Job& job) const {
  job.for_ranges(bytes.missing.size(), 8, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (const auto& [place, first, count] : std::span(bytes.missing).subspan(begin, end - begin)) {
      WantedPart& one = wanted[place];
      one.part = source_->load(one.id, std::span(bytes.extents).subspan(first, count));
      one.was_read = true;
    }
  });
  for (const PartBytes::Missing& missing : bytes.missing) {
    const WantedPart& one = wanted[missing.place];
    cache_->insert(key_of(one.id), one.part, one.part->memory_bytes());
  }
}

void PartLoader::load(std::span<WantedPart> wanted, PartBytes bytes, Acceleration acceleration,
                      Job& job) const {
  if (!bytes.missing.empty()) make_missing(wanted, std::exchange(bytes, {}), job);
  if (acceleration == Acceleration::never) return;

  struct Upgrade {
    WantedPart* wanted;
    bool keep;
  };
  std::vector<Upgrade> upgrades;
  std::uint64_t promised = 0;
  for (WantedPart& one : wanted) {
    const std::size_t extra = one.part->acceleration_bytes();
    if (extra == 0) continue;
    const bool is_reused =
        one.part->count_uses(one.queries) > 1 || acceleration == Acceleration::within_budget;
    // The faster form never pushes another part out: remaking it would cost more than it saves.
    const bool keep =
        is_reused && promised + extra <= cache_->free_bytes() && cache_->find(key_of(one.id));
    if (keep) promised += extra;
    if (keep || one.queries >= one.part->queries_to_repay_acceleration())
      upgrades.push_back({&one, keep});
  }
  job.for_each(upgrades.size(), [&](std::size_t i, std::size_t) {
    WantedPart& one = *upgrades[i].wanted;
    one.part = one.part->accelerated();
    if (upgrades[i].keep) cache_->insert(key_of(one.id), one.part, one.part->memory_bytes());
  });
}

void PartLoader::preload(Job& job) const {
  job.begin("loading", source_->list_count());
  const ReadScope scope(job);
  std::vector<WantedPart> wave;
  std::uint64_t wave_bytes = 0;
  for (std::uint32_t list = 0; list < source_->list_count(); ++list) {
    for (std::uint32_t index = 0; index < source_->parts_in(list); ++index) {
      const PartSize size = source_->size_of({list, index});
      // A part with its faster form rarely takes twice its stored size.
      if (wave_bytes + size.stored_bytes > std::min(kMostBytesPerRead, cache_->free_bytes() / 2)) {
        load(wave, read(wave), Acceleration::within_budget, job);
        wave.clear();
        wave_bytes = 0;
        if (size.stored_bytes > cache_->free_bytes()) return;
      }
      wave.push_back(want({list, index}, 0));
      wave_bytes += size.stored_bytes;
    }
    job.advance(1);
  }
  load(wave, read(wave), Acceleration::within_budget, job);
}

}  // namespace nearmost
