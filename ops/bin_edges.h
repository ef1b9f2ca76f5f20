// Turns a range into a slot map for samples of some dtype.
#pragma once

#include <cstdint>

#include "strew/kernels/common/slot_maps.h"
#include "strew/ops/histogram.h"
#include "strew/ops/status.h"

namespace strew::detail {

// Fails unless the edges are finite and strictly increase, in the type that the samples meet them
// in.
Status make_even_bins(const char* op, BinRange range, std::uint32_t count, DType dtype,
                      EvenBins& bins);

SlotMap sample_map(const void* samples, DType dtype, const EvenBins& bins);

}  // namespace strew::detail
