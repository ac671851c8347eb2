#pragma once

#include <cstdint>

#include "collection/batch_data.h"
#include "collection/store.h"

namespace nearmost {

enum class WriteKind : std::uint8_t { insert, upsert, update, remove };

WriteResult write_batch(Store::Turn& turn, const BatchData& batch, WriteKind kind);
std::uint64_t delete_matches(Store::Turn& turn, const Where& where);

}  // namespace nearmost
