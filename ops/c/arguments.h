// Turns the C API's arguments into the C++ API's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <optional>
#include <vector>

#include "strew/ops/c_api.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/ops.h"

namespace strew::detail {

std::optional<DType> dtype_from(DLDataType type);

// It keeps the first error, and returns harmless values after one.
class CArguments {
 public:
  CArguments(const char* op, DLDevice device) : op_(op), device_(device) {}

  [[nodiscard]] const Status& status() const { return status_; }

  template <class... Parts>
  void refuse(const Parts&... parts) {
    if (status_.ok()) status_ = invalid(op_, parts...);
  }

  DType dtype(const char* name, DLDataType type);
  View tensor(const char* name, const DLTensor* tensor);
  std::optional<View> optional(const char* name, const DLTensor* tensor);
  Index index(const Context& context, const strew_index& index, const char* name = "index");
  BinRange range(double low, double high, strew_range_dtypes dtypes);
  Bins axis_bins(const strew_bins& bins, const strew_range_dtypes* dtypes);
  std::vector<Bins> bins(const strew_bins* bins, std::int32_t axes,
                         const strew_range_dtypes* dtypes);

  // Values that are too large for an enumeration must not wrap into it.
  template <class Enum>
  Enum choice(const char* name, std::int32_t value, Enum last) {
    if (value < 0 || value > static_cast<std::int32_t>(last)) refuse("unknown ", name, ' ', value);
    return status_.ok() ? static_cast<Enum>(value) : Enum{};
  }

  // Fields that the caller's version of the struct lacks are taken as zero. Fields that this
  // version lacks must be zero.
  template <class Options>
  Options options(const Options* given) {
    Options options{};
    if (given == nullptr) return options;
    constexpr std::size_t kLargestEver = 4096;
    if (given->size < sizeof given->size || given->size > kLargestEver) {
      refuse("options.size is ", given->size, ", but must be the size of the struct");
      return options;
    }
    const auto* const bytes = reinterpret_cast<const char*>(given);
    const std::size_t known = std::min(given->size, sizeof options);
    std::memcpy(&options, bytes, known);
    if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; })) {
      refuse("an option is set that this version of Strew does not have");
    }
    return options;
  }

 private:
  const char* op_;
  DLDevice device_;
  Status status_;
  std::list<Plan> plans_;
};

}  // namespace strew::detail
