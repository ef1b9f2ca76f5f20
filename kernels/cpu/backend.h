#pragma once

#include <memory>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/types/executor.h"

namespace strew::detail::cpu {

std::shared_ptr<const Backend> make_backend(Executor& executor);

}  // namespace strew::detail::cpu
