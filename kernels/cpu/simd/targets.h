// The Highway targets that Strew builds: AVX-512, AVX2, NEON, and the compiler's baseline. Each one
// is another copy of every leaf loop. Include this before any Highway header.
#pragma once

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                    \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON | \
   HWY_NEON_BF16 | HWY_ALL_SVE)
#endif

#include "hwy/detect_targets.h"
