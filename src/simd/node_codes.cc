#include "simd/node_codes.h"

#include <algorithm>

#include "base/memory.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/node_codes.cc"
#include <hwy/foreach_target.h>

#include "simd/ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nearmost::simd::HWY_NAMESPACE {
namespace {

using FourFloats = hn::FixedTag<float, 4>;
using FourInts = hn::FixedTag<std::int32_t, 4>;
constexpr std::size_t kVectorsPerLine = kCacheLine / kVectorBytes;

template <class Tag>
HWY_INLINE hn::Vec<FourInts> fold_to_four(Tag, hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return values;
  } else {
    const hn::Half<Tag> half;
    return fold_to_four(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
}

// Lane i is the sum of the lanes of vector i.
HWY_INLINE hn::Vec<FourInts> sum_each(const Ints (&vectors)[4]) {
  const auto merge = [](auto tag, Ints a, Ints b) HWY_ATTR {
    const auto first = hn::BitCast(tag, a);
    const auto second = hn::BitCast(tag, b);
    return hn::Add(hn::BitCast(I32(), hn::InterleaveLower(tag, first, second)),
                   hn::BitCast(I32(), hn::InterleaveUpper(tag, first, second)));
  };
  return fold_to_four(I32(),
                      merge(hn::ScalableTag<std::uint64_t>(), merge(I32(), vectors[0], vectors[1]),
                            merge(I32(), vectors[2], vectors[3])));
}

template <bool kNibbles>
HWY_INLINE Ints multiply_line(const std::byte* codes, const std::int8_t* weights,
                              std::size_t record_bytes) {
  Shorts narrow = hn::Zero(I16());
  Ints wide = hn::Zero(I32());
  NEARMOST_UNROLL
  for (std::size_t v = 0; v < kVectorsPerLine; ++v) {
    const Bytes packed = load_bytes(codes + v * kVectorBytes);
    const Bytes first = load_bytes(weights + v * kVectorBytes);
    if constexpr (kNibbles) {
      // A line's eight products a lane, at most, fit 16 bits.
      const Bytes second = load_bytes(weights + record_bytes + v * kVectorBytes);
      narrow = hn::Add(narrow, hn::Add(multiply_pairs(low_nibbles(packed), first),
                                       multiply_pairs(high_nibbles(packed), second)));
    } else {
      wide = hn::Add(wide, widen_pairs(multiply_pairs(packed, first)));
    }
  }
  return kNibbles ? widen_pairs(narrow) : wide;
}

// kBytes is the record's length, or 0 if that is known only at run time.
template <bool kNibbles, std::size_t kBytes>
void score_records(const NodeRecords& records, const NodeQuery query,
                   std::span<const std::uint32_t> nodes, float* HWY_RESTRICT scores) {
  const std::size_t bytes = kBytes == 0 ? records.record_bytes : kBytes;
  const std::byte* data = records.data;
  const FourFloats four;
  const auto score_four = [&](std::size_t first, const auto& node_at) HWY_ATTR {
    const std::byte* rows[4];
    Ints dots[4];
    hn::Vec<FourFloats> ends[4];
    NEARMOST_UNROLL
    for (std::size_t r = 0; r < 4; ++r) {
      rows[r] = data + node_at(first + r) * bytes;
      dots[r] = multiply_line<kNibbles>(rows[r], query.weights, bytes);
      ends[r] = hn::LoadU(four, reinterpret_cast<const float*>(rows[r] + bytes) - 4);
    }
    for (std::size_t line = kCacheLine; line < bytes; line += kCacheLine) {
      NEARMOST_UNROLL
      for (std::size_t r = 0; r < 4; ++r) {
        dots[r] =
            hn::Add(dots[r], multiply_line<kNibbles>(rows[r] + line, query.weights + line, bytes));
      }
    }
    const auto front = hn::InterleaveUpper(four, ends[0], ends[1]);
    const auto back = hn::InterleaveUpper(four, ends[2], ends[3]);
    const auto product = hn::MulAdd(hn::ConvertTo(four, sum_each(dots)),
                                    hn::Set(four, query.dot_weight), hn::Set(four, query.offset));
    const auto rest = hn::MulAdd(hn::ConcatUpperUpper(four, back, front),
                                 hn::Set(four, query.bias_weight), hn::Set(four, query.base));
    hn::StoreU(hn::MulAdd(hn::ConcatLowerLower(four, back, front), product, rest), four,
               scores + first);
  };
  std::size_t first = 0;
  for (; first + 4 <= nodes.size(); first += 4)
    score_four(first, [&](std::size_t i) { return nodes[i]; });
  if (first < nodes.size())
    score_four(first, [&](std::size_t i) { return nodes[std::min(i, nodes.size() - 1)]; });
}

}  // namespace

void score_nodes(const NodeRecords& records, const NodeQuery& query,
                 std::span<const std::uint32_t> nodes, float* scores) {
  if (!records.nibbles) {
    score_records<false, 0>(records, query, nodes, scores);
  } else if (records.record_bytes == kCacheLine) {
    score_records<true, kCacheLine>(records, query, nodes, scores);
  } else if (records.record_bytes == 2 * kCacheLine) {
    score_records<true, 2 * kCacheLine>(records, query, nodes, scores);
  } else {
    score_records<true, 0>(records, query, nodes, scores);
  }
}

// A weight is 2 * code - greatest code.
NodeQuery query_of_node(const NodeRecords& records, std::uint32_t node, std::int8_t* weights) {
  const std::size_t bytes = records.record_bytes;
  const bool nibbles = records.nibbles;
  const std::byte* record = records.data + node * bytes;
  const Bytes greatest = hn::Set(U8(), nibbles ? 15 : 127);
  Ints sum = hn::Zero(I32());
  for (std::size_t i = 0; i < bytes; i += kVectorBytes) {
    const auto is_code = hn::FirstN(U8(), std::min(kVectorBytes, bytes - sizeof(NodeFactors) - i));
    const auto put = [&](Bytes codes, std::int8_t* to) HWY_ATTR {
      const Bytes centred = hn::IfThenElseZero(is_code, hn::Sub(hn::Add(codes, codes), greatest));
      hn::StoreU(hn::BitCast(I8(), centred), I8(), to);
      sum = hn::Add(sum, widen_pairs(multiply_pairs(hn::Set(U8(), 1), centred)));
    };
    const Bytes packed = load_bytes(record + i);
    put(hn::And(packed, greatest), weights + i);
    if (nibbles) put(high_nibbles(packed), weights + bytes + i);
  }
  const auto total = static_cast<float>(hn::GetLane(hn::SumOfLanes(I32(), sum)));
  const auto own = load<NodeFactors>(record + bytes - sizeof(NodeFactors));
  return {.weights = weights,
          .base = own.bias,
          .bias_weight = 1,
          .dot_weight = -own.scale,
          .offset = own.scale * total * (nibbles ? 15.0F : 127.0F) / 2};
}

}  // namespace nearmost::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost::simd {

HWY_EXPORT(score_nodes);
void score_nodes(const NodeRecords& records, const NodeQuery& query,
                 std::span<const std::uint32_t> nodes, float* scores) {
  HWY_DYNAMIC_DISPATCH(score_nodes)(records, query, nodes, scores);
}

HWY_EXPORT(query_of_node);
NodeQuery query_of_node(const NodeRecords& records, std::uint32_t node, std::int8_t* weights) {
  return HWY_DYNAMIC_DISPATCH(query_of_node)(records, node, weights);
}

}  // namespace nearmost::simd
#endif
