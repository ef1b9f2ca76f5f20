// The SYCL back end's interface, which host compilers can include.
#pragma once

#include "strew/kernels/common/backend.h"

// Not `sycl`, which would hide the standard's namespace.
namespace strew::detail::on_sycl {

// `queue` points to a sycl::queue.
Connection connect(const void* queue);

}  // namespace strew::detail::on_sycl
