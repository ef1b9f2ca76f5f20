// Lets the atomics take PyTorch's narrow floats, and so its complex numbers with such parts. It may
// be included before or after PyTorch's headers.
#pragma once

#include "strew/atomics/formats.h"
#include "strew/atomics/stored_as.h"

namespace c10 {
struct Half;
struct BFloat16;
struct Float8_e4m3fn;
struct Float8_e5m2;
struct Float8_e4m3fnuz;
struct Float8_e5m2fnuz;
}  // namespace c10

namespace strew {

// clang-format off
template <> struct StoredAs<c10::Half> { using type = f16; };
template <> struct StoredAs<c10::BFloat16> { using type = bf16; };
template <> struct StoredAs<c10::Float8_e4m3fn> { using type = f8e4m3; };
template <> struct StoredAs<c10::Float8_e5m2> { using type = f8e5m2; };
template <> struct StoredAs<c10::Float8_e4m3fnuz> { using type = f8e4m3fnuz; };
template <> struct StoredAs<c10::Float8_e5m2fnuz> { using type = f8e5m2fnuz; };
// clang-format on

}  // namespace strew
