#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>

#include "strew/kernels/gpu/device.h"

namespace strew::detail::gpu {
namespace {

// Never launched: it shows which of the build's architectures the device has loaded.
__global__ void witness() {}

}  // namespace

vendor::Error Device::current(Device** device) {
  // Never destroyed: the runtime may have shut down before static destructors run.
  static auto& devices = *new std::map<int, std::unique_ptr<Device>>;
  static auto& mutex = *new std::mutex;

  int id = 0;
  if (const vendor::Error error = vendor::current_device(&id)) return error;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Device>& known = devices[id];
  if (!known) {
    std::unique_ptr<Device> fresh(new Device(id));
    if (const vendor::Error error = fresh->set_up()) return error;
    known = std::move(fresh);
  }
  *device = known.get();
  return vendor::kSuccess;
}

vendor::Error Device::set_up() {
  const vendor::OutsideCapture outside_capture;
  void* claimed = nullptr;
  void* mailbox = nullptr;
  vendor::Error error = vendor::properties(id_, &properties_);
  // The runtime's own pool returns its memory at every synchronisation, and is slow to regrow.
  if (!error) error = vendor::create_pool(id_, properties_.memory_bytes / 32, &pool_);
  if (!error) error = vendor::create_stream(&own_stream_);
  if (!error) error = vendor::allocate(&claimed, sizeof *faults_.claimed);
  if (!error) error = vendor::allocate_mapped(&mailbox, sizeof *faults_.mailbox);
  if (error) return error;
  starts_kernels_early_ = vendor::can_start_early(reinterpret_cast<const void*>(witness));
  faults_ = {static_cast<unsigned*>(claimed), new (mailbox) FaultRecord::Mailbox{}};
  return release_claim();
}

vendor::Error Device::resident_blocks(int* blocks, const void* kernel, BlockShape block) const {
  // Asking the runtime takes as long as a launch, so each thread remembers its last answers.
  using Question = std::tuple<int, const void*, int, std::size_t>;
  thread_local std::array<std::pair<Question, int>, 16> answers{};
  thread_local std::size_t asked = 0;
  const Question question{id_, kernel, block.threads, block.shared_bytes};
  for (const auto& [known, answer] : answers) {
    if (known != question) continue;
    *blocks = answer;
    return vendor::kSuccess;
  }

  vendor::Error error = vendor::kSuccess;
  // Always the most, since another thread may be about to launch this kernel with more.
  if (block.shared_bytes + kMaxStaticSharedBytes > vendor::kDefaultSharedBytes)
    error = vendor::allow_shared_bytes(kernel, properties_.shared_bytes_per_block);
  if (!error) error = vendor::resident_blocks(blocks, kernel, block.threads, block.shared_bytes);
  if (!error) answers[asked++ % answers.size()] = {question, *blocks};
  return error;
}

vendor::Error Device::release_claim() {
  const vendor::Error error =
      vendor::zero_async(faults_.claimed, sizeof *faults_.claimed, own_stream_);
  return error ? error : vendor::synchronize(own_stream_);
}

Fault Device::take_fault() {
  const std::scoped_lock lock(faults_mutex_);
  const Fault posted = faults_.take();
  if (!posted) return {};
  const DeviceScope scope(*this);
  const vendor::OutsideCapture outside_capture;
  const Fault failure = fault_from(release_claim());
  return failure ? failure : posted;
}

}  // namespace strew::detail::gpu
