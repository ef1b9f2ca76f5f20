#include "strew/tests/fuzz/call.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>

namespace strew::test {
namespace {

// Exactly what is asked for, so that the sanitizer sees its end, and full of rubbish.
void* allocate(void* refuses, std::size_t bytes) {
  constexpr std::size_t kMost = 64 << 20;
  void* block = nullptr;
  if (*static_cast<bool*>(refuses) || bytes > kMost ||
      posix_memalign(&block, Allocator::kAlignment, bytes) != 0) {
    return nullptr;
  }
  return std::memset(block, 0x7B, bytes);
}

void deallocate(void* /*refuses*/, void* block, std::size_t /*bytes*/) { std::free(block); }

std::int64_t huge(Random& random) {
  return random.among<std::int64_t>({INT64_MAX, INT64_MIN, INT64_MAX / 3, std::int64_t{1} << 49});
}

bool has_words(const char* words) { return std::strstr(strew_last_error(), words) != nullptr; }

}  // namespace

void require(const testing::AssertionResult& result) {
  if (result) return;
  std::cerr << result.message() << '\n';
  std::abort();
}

DLDataType dlpack_type(DType dtype) {
  const NumberFormat& format = format_of(dtype);
  DLDataTypeCode code = format.kind == NumberFormat::signed_integer ? kDLInt : kDLUInt;
  if (format.is_float()) code = kDLFloat;
  if (dtype == DType::bf16) code = kDLBfloat;
  if (dtype == DType::boolean) code = kDLBool;
  if (dtype == DType::f8e4m3) code = kDLFloat8_e4m3fn;
  if (dtype == DType::f8e5m2) code = kDLFloat8_e5m2;
  if (dtype == DType::f8e4m3fnuz) code = kDLFloat8_e4m3fnuz;
  if (dtype == DType::f8e5m2fnuz) code = kDLFloat8_e5m2fnuz;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * format.bytes), 1};
}

DType any_float(Random& random) {
  return random.among({DType::f64, DType::f32, DType::f16, DType::bf16, DType::f8e4m3,
                       DType::f8e5m2, DType::f8e4m3fnuz, DType::f8e5m2fnuz});
}

Call::Call(Random& random, bool may_damage)
    : random_(random),
      may_damage_(may_damage && random.one_in(3)),
      refuses_memory_(may_damage && random.one_in(30)) {
  auto options = sized<strew_context_options>();
  options.allocator = &refuses_memory_;
  options.allocate = allocate;
  options.deallocate = deallocate;
  options.threads = 1;  // So that an input always takes one path.
  require(testing::AssertionResult(strew_context_create(&options, &context_) == STREW_OK)
          << strew_last_error());
  if (refuses_memory_) may_fail("could not allocate");
}

Call::~Call() { strew_context_destroy(context_); }

bool Call::damages() {
  const bool now = may_damage_ && random_.one_in(5);
  is_damaged_ |= now;
  return now;
}

const DLTensor* Call::describe(const Tensor& tensor, bool is_output) {
  Held& held = held_.emplace_back(Held{tensor, tensor, is_output});
  const View view = held.now.view();
  std::copy_n(view.shape.begin(), view.rank, held.shape.begin());
  std::copy_n(view.strides.begin(), view.rank, held.strides.begin());
  View packed = view;
  packed.set_packed_strides();
  const bool has_strides = packed.strides != view.strides || random_.one_in(2);
  // An axis that never steps may have any stride.
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] <= 1 && random_.one_in(8)) held.strides[axis] = huge(random_);
  }
  const std::uint64_t offset = random_.below(2) * 24;
  held.tensor = {static_cast<char*>(view.data) - offset,
                 {kDLCPU, 0},
                 view.rank,
                 dlpack_type(view.dtype),
                 held.shape.data(),
                 has_strides ? held.strides.data() : nullptr,
                 offset};
  if (!damages()) return &held.tensor;
  damage(held);
  return random_.one_in(20) ? nullptr : &held.tensor;
}

void Call::damage(Held& held) {
  DLTensor& tensor = held.tensor;
  const std::int64_t axis = random_.below(std::max(tensor.ndim, 1));
  tensor.strides = held.strides.data();
  switch (random_.below(11)) {
    case 0: held.shape[axis] = random_.below(held.shape[axis] + 1); break;
    case 1: held.shape[axis] = random_.one_in(2) ? -1 : huge(random_); break;
    case 2: held.strides[axis] = random_.one_in(2) ? 0 : huge(random_); break;
    case 3: tensor.ndim = random_.among<std::int32_t>({-1, 0, tensor.ndim - 1, 9}); break;
    case 4:
      std::fill(held.shape.begin() + tensor.ndim, held.shape.end(), 1);
      tensor.ndim += static_cast<int>(random_.below(kMaxRank + 1 - tensor.ndim));
      break;
    case 5:
      // A bool whose byte is neither 0 nor 1 would be the caller's fault.
      tensor.dtype.code = random_.below(18);
      if (tensor.dtype.code == kDLBool) tensor.dtype.lanes = 2;
      tensor.dtype.bits >>= random_.below(3);
      break;
    case 6: tensor.data = nullptr; break;
    case 7: tensor.shape = nullptr; break;
    case 8: tensor.byte_offset += tensor.dtype.bits > 8 ? 1 : 0; break;
    case 9: tensor.device.device_type = random_.among({kDLCUDA, kDLOpenCL, kDLCUDAHost}); break;
    default: {
      Held& other = *std::next(held_.begin(), random_.below(held_.size()));
      tensor = other.tensor;
      other.is_output |= held.is_output;
    }
  }
}

// A build that fails leaves storage that no op may accept.
Tensor Call::plan_of(const RandomIndex& index) {
  const std::int64_t updates = index.update_shape[index.dim];
  const std::int64_t slots = index.slot_shape[index.dim];
  Call build(random_, /*may_damage=*/false);
  if (must_fail_) build.must_fail();
  const auto bytes = static_cast<std::int64_t>(strew_plan_bytes(updates, slots));
  const DLTensor* const storage = build.output({DType::u8, {bytes}});
  const DLTensor* const entries = build.input(index.entries);
  build.may_write_before("Plan: ");  // It voids the header first.
  build.run([&](const strew_context* context) {
    return index.kind == IndexKind::plan
               ? strew_plan_build(context, storage, entries, slots, static_cast<int>(index.bounds))
               : strew_plan_from_offsets(context, storage, entries, updates);
  });
  return build.result(storage);
}

strew_index Call::index(const RandomIndex& index) {
  if (index.kind == IndexKind::plan || index.kind == IndexKind::offsets_plan) {
    return {number(STREW_INDEX_PLAN), input(plan_of(index)), number(index.update_shape[index.dim]),
            number(index.slot_shape[index.dim])};
  }
  std::int32_t form = STREW_INDEX_TENSOR;
  if (index.kind == IndexKind::offsets) form = STREW_INDEX_OFFSETS;
  if (index.kind == IndexKind::coordinates) form = STREW_INDEX_COORDINATES;
  return {number(form), input(index.entries), 0, 0};
}

// Then a stray read is caught too, and not only a write.
void Call::poison_guards(bool poisoned) const {
  for (const Held& held : held_) {
    const std::vector<std::uint8_t>& storage = held.now.storage();
    for (const std::uint8_t* const guard :
         {storage.data(), &*(storage.end() - Tensor::kGuardBytes)}) {
      poisoned ? ASAN_POISON_MEMORY_REGION(guard, Tensor::kGuardBytes)
               : ASAN_UNPOISON_MEMORY_REGION(guard, Tensor::kGuardBytes);
    }
  }
}

bool Call::run(const std::function<strew_status(const strew_context*)>& call) {
  using testing::AssertionResult;
  poison_guards(true);
  const bool succeeded = call(context_) == STREW_OK;
  poison_guards(false);

  const bool may_write = succeeded || (late_error_ != nullptr && has_words(late_error_));
  for (const Held& held : held_) {
    require(AssertionResult((held.is_output && may_write) ||
                            held.now.storage() == held.before.storage())
            << "a tensor has changed. " << (succeeded ? "" : strew_last_error()));
  }
  if (succeeded) {
    require(AssertionResult(is_damaged_ || !must_fail_) << "a bad call has succeeded");
    return !is_damaged_;
  }
  require(AssertionResult(has_words(": ")) << "an error does not name its op");
  require(AssertionResult(is_damaged_ || must_fail_ ||
                          std::any_of(excuses_.begin(), excuses_.end(), has_words))
          << "a good call has failed. " << strew_last_error());
  return false;
}

const Tensor& Call::result(const DLTensor* output) const {
  return std::find_if(held_.begin(), held_.end(),
                      [&](const Held& held) { return &held.tensor == output; })
      ->now;
}

RandomIndex draw_index(Random& random, Call& call, IndexKind last, bool may_be_long) {
  const bool is_long = may_be_long && random.one_in(8);
  const Largest largest{is_long ? 600 : 30, is_long ? 2500 : 300, 5 + random.below(66)};
  RandomIndex index = random_index(random, last, /*ordered=*/random.one_in(6), largest);
  if (!random.one_in(4)) return index;
  if (!add_wild_entries(random, index)) call.must_fail();
  if (index.sorted) call.may_fail("is not sorted");
  return index;
}

}  // namespace strew::test
