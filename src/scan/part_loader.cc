#include "scan/part_loader.h"

#include <vector>

namespace nearmost {
namespace {

// Making the faster form costs about as much as this many plain scans.
constexpr std::size_t kQueriesToRepayAcceleration = 24;

}  // namespace

PartLoader::PartLoader(std::shared_ptr<const ListSource> source, std::shared_ptr<PartCache> cache,
                       std::uint64_t tag)
    : source_(std::move(source)), cache_(std::move(cache)), tag_(tag) {}

std::uint64_t PartLoader::key_of(PartId id) const {
  return tag_ << 62 | std::uint64_t{id.index} << 31 | id.list;
}

WantedPart PartLoader::want(PartId id, std::size_t queries) const {
  WantedPart wanted{id, source_->size_of(id), queries, cache_->find(key_of(id))};
  // Another snapshot's version of a growing part.
  if (wanted.part && wanted.part->rows() != wanted.size.rows) wanted.part.reset();
  return wanted;
}

std::size_t PartLoader::read_missing(std::span<WantedPart> wanted, Job& job) const {
  std::vector<WantedPart*> missing;
  std::vector<Extent> extents;
  std::vector<std::size_t> extents_end;
  const Input* input = nullptr;
  for (WantedPart& one : wanted) {
    if (one.part) continue;
    missing.push_back(&one);
    input = source_->plan(one.id, extents);
    extents_end.push_back(extents.size());
  }
  if (missing.empty()) return 0;
  const Fetched fetched = extents.empty() ? Fetched{{}, 1} : input->fetch(extents);
  job.for_ranges(missing.size(), 8, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t first = i == 0 ? 0 : extents_end[i - 1];
      const auto own = std::span(fetched.extents).subspan(first, extents_end[i] - first);
      missing[i]->part = source_->load(missing[i]->id, own);
      missing[i]->was_read = true;
    }
  });
  for (const WantedPart* one : missing) {
    cache_->insert(key_of(one->id), one->part, one->part->memory_bytes());
  }
  return fetched.rounds;
}

std::size_t PartLoader::load(std::span<WantedPart> wanted, Acceleration acceleration,
                             Job& job) const {
  const std::size_t rounds = read_missing(wanted, job);
  if (acceleration == Acceleration::never) return rounds;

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
    if (keep || one.queries >= kQueriesToRepayAcceleration) upgrades.push_back({&one, keep});
  }
  job.for_each(upgrades.size(), [&](std::size_t i, std::size_t) {
    WantedPart& one = *upgrades[i].wanted;
    one.part = one.part->accelerated();
    if (upgrades[i].keep) cache_->insert(key_of(one.id), one.part, one.part->memory_bytes());
  });
  return rounds;
}

void PartLoader::preload(Job& job) const {
  job.begin("loading", source_->list_count());
  std::vector<WantedPart> wave;
  std::uint64_t wave_bytes = 0;
  for (std::uint32_t list = 0; list < source_->list_count(); ++list) {
    for (std::uint32_t index = 0; index < source_->parts_in(list); ++index) {
      const PartSize size = source_->size_of({list, index});
      // A part with its faster form rarely takes twice its stored size.
      if (wave_bytes + size.stored_bytes > std::min(kMostBytesPerRead, cache_->free_bytes() / 2)) {
        load(wave, Acceleration::within_budget, job);
        wave.clear();
        wave_bytes = 0;
        if (size.stored_bytes > cache_->free_bytes()) return;
      }
      wave.push_back(want({list, index}, 0));
      wave_bytes += size.stored_bytes;
    }
    job.advance(1);
  }
  load(wave, Acceleration::within_budget, job);
}

}  // namespace nearmost
