#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace strew {

// The result of an op. The one exception that Strew throws is std::bad_alloc, if the heap cannot
// spare a few bytes for a message or a list of bins: in place of an error, or before any write.
class [[nodiscard]] Status {
 public:
  enum class Code : std::uint8_t {
    ok,
    invalid_argument,
    out_of_range,   // A bad index.
    out_of_memory,  // The allocator refused the scratch memory.
    unimplemented,  // This build, back end or strategy cannot do that.
    device_error,   // The CUDA, HIP or SYCL runtime failed.
  };

  Status() = default;
  Status(Code code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const { return code_ == Code::ok; }
  [[nodiscard]] Code code() const { return code_; }
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  Code code_ = Code::ok;
  std::string message_;
};

}  // namespace strew
