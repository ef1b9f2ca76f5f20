// A random index of any form, with the shapes that go with it and, by a plain loop, where it sends
// each element.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "strew/tests/support/tensor.h"

namespace strew::test {

enum class IndexKind : std::uint8_t { line, plan, offsets, offsets_plan, elements, coordinates };

struct RandomIndex {
  IndexKind kind;
  Bounds bounds;
  int dim;
  Sizes slot_shape;
  Sizes update_shape;
  Tensor entries;
  bool sorted = false;

  // For each element of the updates: its element of the slots or -1, and its position along `dim`.
  Sizes targets = {};
  Sizes positions = {};

  [[nodiscard]] bool lies_along_dim() const { return kind < IndexKind::elements; }
  [[nodiscard]] std::string describe() const;
};

struct Largest {
  std::int64_t slots = 30;
  std::int64_t updates = 300;
  std::int64_t width = 16;  // Wide enough for vectors.
};

// One of the kinds up to `last`. With `ordered`, one that the segmented strategy can take.
RandomIndex random_index(Random& random, IndexKind last = IndexKind::coordinates,
                         bool ordered = false, const Largest& largest = {});

// Replaces a few entries with extreme ones. Returns whether an op must still accept the index.
bool add_wild_entries(Random& random, RandomIndex& index);

// The index on a device.
class DeviceIndex {
 public:
  DeviceIndex(const support::Device& device, const RandomIndex& index);
  [[nodiscard]] Index get() const;

 private:
  IndexKind kind_;
  DeviceTensor entries_;
  std::optional<Plan> plan_;
};

// The coordinates of an element, and back.
Sizes coordinates_of(std::int64_t element, const Sizes& shape);
std::int64_t element_at(const Sizes& coordinates, const Sizes& shape);

// The slot that an entry names under a policy, or -1.
std::int64_t slot_under(Bounds bounds, std::int64_t entry, std::int64_t size);

// An entry that the policy accepts.
std::int64_t stray_under(Random& random, Bounds bounds, std::int64_t slot, std::int64_t size);

}  // namespace strew::test
