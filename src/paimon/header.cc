#include "paimon/header.h"

#include "base/arithmetic.h"
#include "simd/elementwise.h"

namespace nearmost::paimon {

Shape checked_shape(const Input& input, const CommonFields& fields) {
  if (fields.version != kVersion) {
    fail(ErrorCode::not_supported, "{} has Paimon format version {}, and this library reads {}",
         input.name(), fields.version, kVersion);
  }
  if (fields.dimension <= 0) input.damaged("its dimension is {}", fields.dimension);
  if (fields.lists <= 0) input.damaged("its list count is {}", fields.lists);
  if (fields.metric > static_cast<std::uint32_t>(Metric::cosine)) {
    input.damaged("its metric code is {}", fields.metric);
  }
  if (fields.rows < 0) input.damaged("its row count is {}", fields.rows);
  const Shape shape{static_cast<std::size_t>(fields.dimension),
                    static_cast<std::size_t>(fields.lists), static_cast<Metric>(fields.metric),
                    static_cast<std::uint64_t>(fields.rows)};
  if (shape.dimension * shape.lists > kMostModelElements) {
    input.damaged("its {} centroids of dimension {} exceed the format's limit", shape.lists,
                  shape.dimension);
  }
  return shape;
}

Shape checked_coded_shape(const Input& input, const CommonFields& fields) {
  constexpr std::size_t kMostCodedDimensions = 65536;
  const Shape shape = checked_shape(input, fields);
  if (shape.dimension > kMostCodedDimensions) {
    input.damaged("its dimension is {}, and codes can have at most {}", shape.dimension,
                  kMostCodedDimensions);
  }
  return shape;
}

void check_flags(const Input& input, std::uint32_t flags, std::uint32_t required,
                 std::uint32_t optional) {
  if ((flags & ~optional) != required) input.damaged("its flags are {:#x}", flags);
}

void check_reserved(const Input& input, std::span<const std::byte> reserved) {
  if (std::ranges::any_of(reserved, [](std::byte byte) { return byte != std::byte{0}; })) {
    input.damaged("its header's reserved bytes are not zero");
  }
}

std::vector<float> take_floats(const Input& input, std::span<const std::byte>& model,
                               std::size_t count, std::string_view name) {
  std::vector<float> values = copy_as<float>(model.first(count * sizeof(float)));
  model = model.subspan(count * sizeof(float));
  if (!simd::all_below(values, kInfinity)) input.damaged("its {} are not all finite", name);
  return values;
}

}  // namespace nearmost::paimon
