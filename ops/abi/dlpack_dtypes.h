// DLPack's type code for each dtype. Its number of bits is the dtype's size.
#pragma once

#include <dlpack/dlpack.h>

#include <utility>

#include "strew/kernels/types/dtype.h"

namespace strew::detail {

inline constexpr std::pair<DLDataTypeCode, DType> kDlpackDtypes[] = {
    {kDLFloat, DType::f64},
    {kDLFloat, DType::f32},
    {kDLFloat, DType::f16},
    {kDLBfloat, DType::bf16},
    {kDLFloat8_e4m3fn, DType::f8e4m3},
    {kDLFloat8_e5m2, DType::f8e5m2},
    {kDLFloat8_e4m3fnuz, DType::f8e4m3fnuz},
    {kDLFloat8_e5m2fnuz, DType::f8e5m2fnuz},
    {kDLInt, DType::i64},
    {kDLInt, DType::i32},
    {kDLInt, DType::i16},
    {kDLInt, DType::i8},
    {kDLUInt, DType::u64},
    {kDLUInt, DType::u32},
    {kDLUInt, DType::u16},
    {kDLUInt, DType::u8},
    {kDLBool, DType::boolean},
    {kDLComplex, DType::c64},
    {kDLComplex, DType::c128}};

}  // namespace strew::detail
