// Takes the place of the back end in a build without SYCL.
#include "strew/kernels/sycl/backend.h"

namespace strew::detail::on_sycl {

Connection connect(const void* /*queue*/) {
  return {nullptr, nullptr, {Fault::unimplemented, "this build of Strew has no SYCL back end"}};
}

}  // namespace strew::detail::on_sycl
