#include "strew/python/native/arguments.h"

#include <algorithm>

namespace strew::python {

int Arguments::count(std::string_view name) const {
  return static_cast<int>(std::count_if(fields_.begin(), fields_.begin() + field_count_,
                                        [&](const Field& field) { return field.name == name; }));
}

bool Arguments::lacks_memory() const {
  return std::any_of(tensors_.begin(), tensors_.begin() + tensor_count_, [](const Tensor& given) {
    if (!given.present || given.tensor.data != nullptr) return false;
    const int rank = std::clamp(given.tensor.ndim, 0, kMaxRank);
    return std::count(given.shape.begin(), given.shape.begin() + rank, 0) == 0;
  });
}

void Arguments::refuse(std::string_view name, std::string_view reason) {
  if (error_.empty()) error_.append("the field '").append(name).append("' ").append(reason);
}

}  // namespace strew::python
