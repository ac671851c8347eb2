#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "nearmost/collection.h"

// Documents whose every value follows from their key and version, so that a mixed-up row shows.
namespace nearmost::test {

// By key.
using Versions = std::map<std::int64_t, std::int64_t>;

Schema versioned_schema();
std::vector<float> vector_of(std::int64_t key, std::int64_t version);
// Writes `count` keys from `first` on.
void put(Collection& collection, std::int64_t first, std::int64_t count, std::int64_t version);
void erase(Collection& collection, std::int64_t first, std::int64_t count);

// Checks that each record is whole.
Versions versions_in(const Records& records);
// Checks that count, scan, fetch, filters and search agree too. Nothing else may write meanwhile.
Versions versions_in(const Collection& collection);

}  // namespace nearmost::test
