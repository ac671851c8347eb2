#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "nearmost/rows.h"

namespace nearmost {

inline constexpr std::uint64_t kDefaultMemoryBudget = std::uint64_t{4} << 30;

// How vectors are stored: `dtype` for the originals, `quantize` for the first stage of a search.
enum class Encoding : std::uint8_t { fp32, fp16, int8, int4 };

std::string_view to_string(Encoding encoding);

// In these structs an unset option is chosen by the library. The metric never is.

struct Storage {
  std::optional<Encoding> dtype{};
  std::optional<Encoding> quantize{};
  std::optional<bool> rotate{};
};

// The library picks the type and its options, from the data and the memory budget.
struct Auto {
  std::optional<Metric> metric{};
  std::optional<std::uint64_t> memory_budget{};
};

struct Flat {
  std::optional<Metric> metric{};
  Storage storage{};
};

struct IvfFlat {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
};

struct IvfSq {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
};

struct IvfPq {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
  std::optional<std::size_t> m{};
  std::optional<std::size_t> bits{};
  std::optional<bool> use_opq{};
};

struct IvfRq {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
  std::optional<std::size_t> bits{};
};

struct Ivf {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
  std::optional<std::size_t> n_iterations{};
  std::optional<bool> use_soar{};
  Storage storage{};
};

struct IvfRabitq {
  std::optional<Metric> metric{};
  std::optional<std::size_t> nlist{};
  std::optional<std::size_t> total_bits{};
  std::optional<std::size_t> sample_count{};
};

struct Hnsw {
  std::optional<Metric> metric{};
  std::optional<std::size_t> m{};
  std::optional<std::size_t> ef_construction{};
  Storage storage{};
};

struct Vamana {
  std::optional<Metric> metric{};
  std::optional<std::size_t> max_degree{};
  std::optional<std::size_t> search_list_size{};
  std::optional<double> alpha{};
  Storage storage{};
};

struct Diskann {
  std::optional<Metric> metric{};
  std::optional<std::size_t> max_degree{};
  std::optional<std::size_t> search_list_size{};
  std::optional<double> alpha{};
  std::optional<std::size_t> pq_chunks{};
  std::optional<bool> mmap{};
  std::optional<std::uint64_t> memory_budget{};
  Storage storage{};
};

using OptionMap = std::map<std::string, std::string, std::less<>>;

// Build options as text, which is the form the library checks. The structs above convert to it.
// In a key, '.', '-' and '_' mean the same.
struct BuildOptions {
  OptionMap values;

  // NOLINTBEGIN(google-explicit-constructor)
  BuildOptions(OptionMap map) : values(std::move(map)) {}
  BuildOptions(std::initializer_list<OptionMap::value_type> pairs) : values(pairs) {}
  BuildOptions(const Auto& options);
  BuildOptions(const Flat& options);
  BuildOptions(const IvfFlat& options);
  BuildOptions(const IvfSq& options);
  BuildOptions(const IvfPq& options);
  BuildOptions(const IvfRq& options);
  BuildOptions(const Ivf& options);
  BuildOptions(const IvfRabitq& options);
  BuildOptions(const Hnsw& options);
  BuildOptions(const Vamana& options);
  BuildOptions(const Diskann& options);
  // NOLINTEND(google-explicit-constructor)
};

class SectorCache;

// Room for diskann sectors, which several open indexes may share. 0 means 64 MiB.
std::shared_ptr<SectorCache> sector_cache(std::uint64_t max_buffer_size);

// No setting here changes a result.
struct OpenOptions {
  // The most memory the index keeps for cached lists and scan codes.
  std::uint64_t memory_budget = kDefaultMemoryBudget;
  // For diskann: the size of its sector cache, where 0 means 64 MiB, or else a cache to share.
  std::uint64_t max_buffer_size = 0;
  std::shared_ptr<SectorCache> shared_sectors{};
  // For diskann: reads a local file past the system's page cache.
  bool direct_io = false;
};

}  // namespace nearmost
