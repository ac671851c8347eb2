#pragma once

// Every kernel file includes this before Highway. Only these targets earn their build time.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128))
// The portable target needs whole vectors of bytes. The old GCC fault that makes Highway avoid
// them lies in high multiplies, which no kernel uses.
#define HWY_BROKEN_EMU128 0
