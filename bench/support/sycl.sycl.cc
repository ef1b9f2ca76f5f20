#include <algorithm>
#include <new>
#include <sycl/sycl.hpp>

#include "strew/bench/support/device.h"
#include "strew/kernels/sycl/wait.h"

namespace strew::support {
namespace {

using detail::on_sycl::wait_for;

class SyclDevice final : public Device {
 public:
  explicit SyclDevice(const sycl::queue& queue)
      : Device(Kind::sycl, Context::sycl(queue)), queue_(queue) {}

  [[nodiscard]] std::string name() const override {
    return queue_.get_device().get_info<sycl::info::device::name>();
  }

  [[nodiscard]] Context context_with(Allocator& allocator) const override {
    return Context::sycl(queue_, &allocator);
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const override {
    void* const block = sycl::aligned_alloc_device(256, std::max<std::size_t>(bytes, 1), queue_);
    if (block == nullptr) throw std::bad_alloc();
    return {block, [queue = queue_](void* unused) mutable {
              wait_for(queue);
              sycl::free(unused, queue);
            }};
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    wait_for(queue_);
    if (bytes != 0) queue_.memcpy(to, from, bytes).wait();
  }

  double milliseconds(const std::function<void()>& work) const override {
    wait_for(queue_);
    return wall_milliseconds([&] {
      work();
      wait_for(queue_);
    });
  }

 private:
  mutable sycl::queue queue_;
};

}  // namespace

bool has_sycl() { return true; }

std::unique_ptr<Device> open_sycl(bool in_order) {
  if (sycl::device::get_devices().empty()) return nullptr;
  return std::make_unique<SyclDevice>(in_order ? sycl::queue(sycl::property::queue::in_order{})
                                               : sycl::queue());
}

}  // namespace strew::support
