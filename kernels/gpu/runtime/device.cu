#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <tuple>
#include <utility>

#include "strew/kernels/gpu/runtime/device.h"

namespace strew::detail::gpu {
namespace {

// Never launched: it shows which of the build's architectures the device has loaded.
__global__ void witness() {}

std::atomic<Device*> first_device{nullptr};
std::atomic<InGraphs> faults_in_graphs{InGraphs::as_elsewhere};

// Guards the set-up of devices, and changes to the two above.
std::mutex& devices_mutex() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

// Sets a null handle by acquire(&handle). A call that fails may leave anything there.
template <class Handle, class Acquire>
vendor::Error acquire_once(Handle& handle, Acquire acquire) {
  if (handle != nullptr) return vendor::kSuccess;
  const vendor::Error error = acquire(&handle);
  if (error) handle = nullptr;
  return error;
}

template <class T, class Allocate>
vendor::Error allocate_once(T*& object, Allocate allocate) {
  void* block = object;
  const vendor::Error error =
      acquire_once(block, [&](void** fresh) { return allocate(fresh, sizeof(T)); });
  object = static_cast<T*>(block);
  return error;
}

}  // namespace

Fault Device::current(Device** device) {
  // Never destroyed: the runtime may have shut down before static destructors run.
  static auto& devices = *new std::map<int, std::unique_ptr<Device>>;

  int id = 0;
  if (const Fault fault = fault_from(vendor::current_device(&id))) return fault;
  const std::scoped_lock lock(devices_mutex());
  std::unique_ptr<Device>& known = devices[id];
  if (!known) known.reset(new Device(id));
  *device = known.get();
  return known->is_set_up_ ? Fault{} : known->set_up();
}

Device* Device::first() { return first_device.load(std::memory_order_acquire); }

void Device::enlist() {
  // A forked child cannot use the GPU, and the mailboxes are not mapped there.
  [[maybe_unused]] static const int forgets_in_child =
      pthread_atfork(nullptr, nullptr, [] { first_device = nullptr; });
  follow_policy();
  next_ = first();
  first_device = this;
}

void Device::set_faults_in_graphs(InGraphs policy) {
  const std::scoped_lock lock(devices_mutex());
  faults_in_graphs = policy;
  for (const Device* device = first(); device != nullptr; device = device->next())
    device->follow_policy();
}

void Device::follow_policy() const {
  atomic_store<MemoryOrder::seq_cst>(&graph_faults_.mailbox->traps,
                                     faults_in_graphs == InGraphs::trap ? 1 : 0);
}

// After a failure, the next call keeps what this one has acquired.
Fault Device::set_up() {
  if (!no_code_message_.empty()) return {Fault::unimplemented, no_code_message_.c_str()};
  const vendor::OutsideCapture outside_capture;

  vendor::KernelAttributes loaded{};
  vendor::Error error = vendor::read_properties(id_, &properties_);
  if (!error) error = vendor::inspect(vendor::address_of(witness), &loaded);
  if (vendor::means_no_code(error)) {
    vendor::forget_error();
    no_code_message_ = "this build of Strew has no code that runs on GPU " + std::to_string(id_) +
                       " (" + properties_.name + "). " + vendor::kHowToBuildFor +
                       properties_.architecture;
    return {Fault::unimplemented, no_code_message_.c_str()};
  }
  if (!error) error = set_up_scratch();
  if (!error) error = acquire_once(own_stream_, vendor::create_stream);
  if (!error) error = set_up_fault_record(faults_);
  if (!error) error = set_up_fault_record(graph_faults_);
  if (!error) error = set_up_fault_record(asserted_faults_);
  if (!error) asserted_faults_.mailbox->traps = 1;
  vendor::read_instructions(loaded, &properties_);
  properties_.tuning = tuning_for(properties_.architecture);
  is_set_up_ = !error;
  if (is_set_up_) enlist();
  return fault_from(error);
}

// The runtime's own pool returns its memory at every synchronisation, and is slow to regrow. Some
// GPUs, such as virtual ones, have no pools at all.
vendor::Error Device::set_up_scratch() {
  const std::size_t kept_bytes = properties_.memory_bytes / 32;
  if (properties_.has_reliable_pools) {
    const vendor::Error error = acquire_once(
        pool_, [&](vendor::MemoryPool* pool) { return vendor::create_pool(id_, pool); });
    if (error != vendor::kNotSupported)
      return error ? error : vendor::keep_in_pool(pool_, kept_bytes);
    vendor::forget_error();
  }
  cache_.emplace(kept_bytes);
  return vendor::kSuccess;
}

vendor::Error Device::set_up_fault_record(FaultRecord& record) {
  vendor::Error error = allocate_once(record.claimed, vendor::allocate);
  if (!error) error = allocate_once(record.mailbox, vendor::allocate_mapped);
  if (error) return error;
  new (record.mailbox) FaultRecord::Mailbox{};
  return release_claim(record);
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
  // It asks for the most, since another thread may be about to launch this kernel with more.
  if (block.shared_bytes + kMaxStaticSharedBytes > properties_.default_shared_bytes)
    error = vendor::allow_shared_bytes(kernel, properties_.shared_bytes_per_block);
  if (!error) error = vendor::resident_blocks(blocks, kernel, block.threads, block.shared_bytes);
  if (!error) answers[asked++ % answers.size()] = {question, *blocks};
  return error;
}

vendor::Error Device::release_claim(const FaultRecord& record) {
  const vendor::Error error =
      vendor::zero_async(record.claimed, sizeof *record.claimed, own_stream_);
  return error ? error : vendor::synchronize(own_stream_);
}

Watch Device::watch_for(vendor::Stream stream, bool asserts) {
  if (asserts) return Watch::always;
  const bool in_graph = faults_in_graphs != InGraphs::as_elsewhere && vendor::is_capturing(stream);
  return in_graph ? Watch::graph : Watch::none;
}

// A graph's fault comes first, since it may be why the device has stopped.
Posted Device::posted() const {
  if (graph_faults_.is_full())
    return {graph_faults_.mailbox->fault, atomic_load(&graph_faults_.mailbox->traps) != 0};
  return {faults_.is_full() ? faults_.mailbox->fault : Fault{}};
}

Posted Device::peek_at_fault() {
  if (!has_fault()) return {};
  const std::scoped_lock lock(faults_mutex_);
  return posted();
}

Posted Device::take_fault() {
  if (!has_fault()) return {};
  const std::scoped_lock lock(faults_mutex_);
  const Posted found = posted();
  if (!found.fault) return {};
  const DeviceScope scope(*this);
  const vendor::OutsideCapture outside_capture;
  // Releasing fails only on a device that has stopped, which its next use reports.
  for (const FaultRecord& record : {faults_, graph_faults_}) {
    if (record.take()) static_cast<void>(fault_from(release_claim(record)));
  }
  return found;
}

}  // namespace strew::detail::gpu
