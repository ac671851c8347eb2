#include "nearmost/context.h"
#include "simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/level.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nearmost::HWY_NAMESPACE {

const char* level_name() {
#if HWY_TARGET == HWY_AVX3
  return "avx512";
#elif HWY_TARGET == HWY_AVX2
  return "avx2";
#elif HWY_TARGET == HWY_NEON
  return "neon";
#else
  return "portable";
#endif
}

}  // namespace nearmost::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearmost {

HWY_EXPORT(level_name);
std::string_view simd_level() { return HWY_DYNAMIC_DISPATCH(level_name)(); }

}  // namespace nearmost
#endif
