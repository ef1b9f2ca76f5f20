// What Strew keeps for each GPU, for the life of the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/gpu/runtime/faults.h"
#include "strew/kernels/gpu/runtime/scratch_cache.h"
#include "strew/kernels/gpu/runtime/vendor.h"
#include "strew/kernels/gpu/tuning/limits.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

inline Fault fault_from(vendor::Error error) {
  if (error == vendor::kSuccess) return {};
  vendor::forget_error();  // It is ours to report, not the caller's to find later.
  return {Fault::device, vendor::describe(error)};
}

// Whether an op ends with a kernel that asserts that it met no fault.
enum class Watch : std::uint8_t {
  none,
  graph,   // It is in a graph, so the policy at the time of each replay decides.
  always,  // Its caller asked for asserts.
};

class Device {
 public:
  // The calling thread's current device, set up on first use.
  static Fault current(Device** device);

  // The devices that are set up, as a list that any thread may walk with no lock.
  static Device* first();
  [[nodiscard]] Device* next() const { return next_; }

  static void set_faults_in_graphs(InGraphs policy);

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] const Properties& properties() const { return properties_; }

  // Scratch memory comes from one of these, and the other is null.
  [[nodiscard]] vendor::MemoryPool pool() const { return pool_; }
  [[nodiscard]] ScratchCache* cache() { return cache_ ? &*cache_ : nullptr; }

  // How many blocks of a kernel one multiprocessor holds. The device must be current.
  vendor::Error resident_blocks(int* blocks, const void* kernel, BlockShape block) const;

  // For the kernels that are now launched on the stream.
  [[nodiscard]] static Watch watch_for(vendor::Stream stream, bool asserts);
  [[nodiscard]] FaultRecord faults(Watch watch) const {
    if (watch == Watch::always) return asserted_faults_;
    return watch == Watch::graph ? graph_faults_ : faults_;
  }

  // The fault that a kernel has posted, if any. Taking it makes room for the next.
  Posted peek_at_fault();
  Posted take_fault();

 private:
  explicit Device(int id) : id_(id) {}
  Fault set_up();
  vendor::Error set_up_scratch();
  vendor::Error set_up_fault_record(FaultRecord& record);
  vendor::Error release_claim(const FaultRecord& record);
  [[nodiscard]] bool has_fault() const { return faults_.is_full() || graph_faults_.is_full(); }
  [[nodiscard]] Posted posted() const;
  void follow_policy() const;
  void enlist();

  int id_;
  bool is_set_up_ = false;
  std::string no_code_message_;  // A Fault does not own its text.
  Properties properties_{};
  vendor::MemoryPool pool_{};
  std::optional<ScratchCache> cache_;
  vendor::Stream own_stream_{};
  FaultRecord faults_{};
  FaultRecord graph_faults_{};     // It is apart, so that a graph traps only for a graph's fault.
  FaultRecord asserted_faults_{};  // The host never reads it.

  std::mutex faults_mutex_;
  Device* next_ = nullptr;
};

// Makes a device current for a scope.
class DeviceScope {
 public:
  explicit DeviceScope(const Device& device) {
    switched_ = vendor::current_device(&before_) == vendor::kSuccess && before_ != device.id() &&
                vendor::set_device(device.id()) == vendor::kSuccess;
  }
  ~DeviceScope() {
    if (switched_) static_cast<void>(vendor::set_device(before_));
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int before_ = 0;
  bool switched_;
};

}  // namespace strew::detail::gpu
