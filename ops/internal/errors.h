// The wording of errors.
#pragma once

#include <sstream>

#include "strew/kernels/common/fault.h"
#include "strew/ops/status.h"

namespace strew::detail {

template <class... Parts>
Status error(Status::Code code, const char* op, const Parts&... parts) {
  std::ostringstream message;
  message.precision(17);
  ((message << op << ": ") << ... << parts);
  return {code, message.str()};
}

template <class... Parts>
Status invalid(const char* op, const Parts&... parts) {
  return error(Status::Code::invalid_argument, op, parts...);
}

inline Status to_status(const Fault& fault) {
  switch (fault.kind) {
    case Fault::bad_index:
      return error(Status::Code::out_of_range, fault.text,
                   fault.argument != nullptr ? fault.argument : "index", '[', fault.position,
                   "] is ", fault.value, ", which is out of range for size ", fault.size);
    case Fault::unsorted:
      return invalid(fault.text, "the index is not sorted: index[", fault.position,
                     "] goes to a lower slot than the one before it");
    case Fault::bad_offset:
      return invalid(fault.text, "offsets[", fault.position, "] is ", fault.value,
                     ", but offsets must rise, from 0 or more to at most the ", fault.size,
                     " updates");
    case Fault::bad_plan:
      return invalid(fault.text,
                     "the plan's storage holds no plan of those sizes, for this kind of device and "
                     "version of Strew");
    case Fault::bad_partial:
      return invalid(fault.text, "element ", fault.position, " of ", fault.argument,
                     " is not a partial sum of that dtype in this version's format, or has more "
                     "than 2^34 terms");
    case Fault::bad_operand:
      if (fault.size == 0)
        return invalid(fault.text, "operand ", fault.position, " is a division by zero");
      return invalid(fault.text, "operand ", fault.position, " is ", fault.value,
                     ", but a shift must be from 0 to ", fault.size - 1);
    case Fault::bad_edge:
      return invalid(fault.text, "edges[", fault.position + 1,
                     "] is below the edge before it, or one of them is NaN");
    case Fault::crowded_edges:
      return invalid(fault.text,
                     "the samples' range is too narrow for that many distinct edges; use fewer "
                     "bins, or convert the samples to a wider float");
    case Fault::bad_range:
      return invalid(fault.text,
                     "the samples' range is not finite; give a range, or if no sample is NaN or "
                     "infinite, convert the samples to a wider float");
    case Fault::overflow:
      return invalid(fault.text, "element ", fault.position, " of the result is ", fault.value,
                     ", which i32 cannot hold: use i64, for which JAX needs jax_enable_x64");
    case Fault::over_capacity:
      return invalid(fault.text, "there are more distinct keys than the capacity of ", fault.size,
                     "; give a larger one, which need not exceed the number of keys");
    case Fault::device: return error(Status::Code::device_error, "device runtime", fault.text);
    case Fault::unimplemented: return {Status::Code::unimplemented, fault.text};
    case Fault::none: break;
  }
  return {};
}

}  // namespace strew::detail
