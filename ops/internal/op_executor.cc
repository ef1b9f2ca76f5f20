#include "strew/ops/internal/op_executor.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/float_mode.h"
#include "strew/ops/internal/errors.h"

namespace strew::detail {
namespace {

StridedCopy copy_between(const ConstView& from, const ConstView& to) {
  StridedCopy copy{from.data,           const_cast<void*>(to.data),
                   size_of(from.dtype), element_count(from),
                   from.rank,           {}};
  for (int axis = 0; axis < from.rank; ++axis) {
    copy.axes[axis] = {from.shape[axis], from.strides[axis], to.strides[axis]};
  }
  return copy;
}

// Names an op to the device's profiler for a scope.
class ProfilerRange {
 public:
  ProfilerRange(const Backend& backend, const char* op) : backend_(backend) {
    backend.begin_range(op);
  }
  ~ProfilerRange() { backend_.end_range(); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  const Backend& backend_;
};

}  // namespace

Elements OpExecutor::scratch(DType dtype, Grid grid) {
  return {arena_.take(grid.size(), size_of(dtype)), dtype, grid.rows * grid.width, grid.width};
}

void OpExecutor::convert(const Elements& to, const Elements& from, Grid grid) {
  if (is_integer(to.dtype)) return for_each(grid, Widen<std::int64_t>{to, from, false, 0});
  for_each(grid, Widen<double>{to, from, false, 0});
}

Elements OpExecutor::input(const ConstView& view, RowAxes axes) {
  const std::optional<Elements> rows = as_rows(view, axes);
  return rows ? *rows : as_rows(packed_input(view), axes).value_or(Elements{});
}

Elements OpExecutor::output(const View& view, RowAxes axes) {
  const std::optional<Elements> rows = as_rows(view, axes);
  if (rows && rows->batch_stride >= 0 && rows->row_stride >= 0) return *rows;
  return as_rows(packed_output(view), axes).value_or(Elements{});
}

ConstView OpExecutor::packed_input(const ConstView& view, int dim) {
  ConstView packed = packed_like(view, dim);
  if (element_count(view) == 0 || same_layout(view, packed)) return packed;
  packed.data = arena_.take(element_count(view), size_of(view.dtype));
  if (runs()) note(backend_.copy(copy_between(view, packed)));
  return packed;
}

View OpExecutor::packed_output(const View& view, int dim) {
  const ConstView packed = packed_input(view, dim);
  if (runs() && packed.data != view.data)
    write_backs_.at(write_back_count_++) = copy_between(packed, view);
  View result = view;
  result.data = const_cast<void*>(packed.data);
  result.strides = packed.strides;
  return result;
}

void OpExecutor::reduce(Problem problem, Choice choice) {
  if (!status_.ok()) return;
  problem.only_if = only_if_;
  largest_step_ = std::max(largest_step_, problem.value_elements() + problem.out_elements());
  if (choice.requested > Strategy::partitioned) {
    status_ = invalid(op_, "unknown strategy ", static_cast<int>(choice.requested));
    return;
  }
  if (problem.is_empty()) {
    if (choice.chosen != nullptr)
      *choice.chosen =
          choice.requested == Strategy::automatic ? Strategy::direct : choice.requested;
    // With nothing to write, an index can still be bad.
    if (problem.updates != 0 && problem.has_index() && runs()) note(backend_.validate(problem));
    return;
  }

  const Selection selection = backend_.select(problem, choice.requested);
  if (choice.chosen != nullptr) *choice.chosen = selection.strategy;
  if ((problem.is<IntoEstimates>() || problem.is<IntoDigits>()) &&
      problem.updates > exact::kMaxTerms) {
    // They could all go to one element, which a GPU would only learn once it had written.
    status_ =
        error(Status::Code::unimplemented, op_, "an exact sum takes at most 2^34 updates, not ",
              problem.updates, "; split them by slot");
  } else if (selection.refusal != nullptr) {
    status_ = error(Status::Code::unimplemented, op_, "the ", name_of(selection.strategy),
                    " strategy ", selection.refusal);
  } else {
    note(arena_.temporarily([&] { return backend_.run(problem, selection.strategy, arena_); }));
  }
}

void OpExecutor::check_before_writing(const Problem& problem) {
  if (runs() && backend_.kind() == Backend::Kind::cpu) note(backend_.validate(problem));
}

Placement OpExecutor::group(Placement placement, bool stable, void* memory) {
  if (std::holds_alternative<Grouped>(placement.order) || placement.updates == 0 ||
      placement.updates > kMaxGrouped)
    return placement;
  largest_step_ = std::max(largest_step_, placement.updates);
  if (memory == nullptr) memory = arena_.take<std::byte>(group_bytes(placement.updates));
  Problem problem = folding_problem(op_, Fold::sum, placement, 1, 1, {}, {});
  if (stable) problem.mode = InOrder{};
  if (status_.ok())
    note(arena_.temporarily([&] { return backend_.group(problem, memory, arena_); }));
  placement.order = Grouped{memory};
  return placement;
}

void OpExecutor::unique(const UniqueProblem& problem) {
  if (status_.ok()) note(arena_.temporarily([&] { return backend_.unique(problem, arena_); }));
}

void OpExecutor::refuse(const char* reason) {
  if (status_.ok()) status_ = error(Status::Code::unimplemented, op_, reason);
}

Status OpExecutor::finish() {
  for (int i = 0; i < write_back_count_ && runs(); ++i) note(backend_.copy(write_backs_[i]));
  if (runs()) note(backend_.finish());
  return status_;
}

// Packed elements are written 16 bytes at a time.
void OpExecutor::fill_bits(Elements to, Grid grid, std::uint64_t bits) {
  constexpr std::int64_t kPieceBytes = 16;
  constexpr std::int64_t kPiecesInRow = 256;
  const auto size = static_cast<std::int64_t>(size_of(to.dtype));
  const bool packed = to.column_stride == 1 && to.is_packed(grid);
  const std::int64_t rows = grid.size() * size / (kPieceBytes * kPiecesInRow);
  // A small fill is better done in one kernel than in two.
  if (rows < 64 || !packed || reinterpret_cast<std::uintptr_t>(to.data) % kPieceBytes != 0)
    return for_each(grid, FillBits{to, bits});
  for (std::int64_t filled = size; filled < 8; filled *= 2) bits |= bits << (8 * filled);
  for_each({1, rows, kPiecesInRow}, FillBits{{to.data, DType::c128, 0, kPiecesInRow}, bits});
  const std::int64_t done = rows * kPiecesInRow * kPieceBytes / size;
  for_each({1, 1, grid.size() - done}, FillBits{to.from_column(done), bits});
}

void OpExecutor::note(const Fault& fault) {
  if (fault) status_ = to_status(fault);
}

Status execute_steps(const Context& context, const char* op,
                     const std::function<void(OpExecutor&)>& steps) {
  const DefaultFloatMode mode;
  const Backend& backend = ContextAccess::backend(context);
  const ProfilerRange range(backend, op);
  std::int64_t largest_step = 0;
  const auto take_steps = [&](const Backend& on, Arena& arena) {
    OpExecutor exec(op, on, arena);
    steps(exec);
    largest_step = exec.largest_step();
    return exec.finish();
  };
  Arena measure;
  if (Status status = take_steps(backend, measure); !status.ok()) return status;

  Allocator& allocator = ContextAccess::allocator(context);
  const std::size_t bytes = measure.bytes();
  const auto release = [&](void* block) { allocator.deallocate(block, bytes); };
  const std::unique_ptr<void, decltype(release)> scratch(
      bytes == 0 ? nullptr : allocator.allocate(bytes), release);
  if (bytes != 0 && !scratch) {
    return error(Status::Code::out_of_memory, op, "could not allocate ", bytes,
                 " bytes of scratch memory");
  }
  // The rehearsal follows the allocation, since the shape of a launch depends on alignment.
  if (const std::unique_ptr<const Backend> rehearsal = backend.rehearsal(largest_step)) {
    Arena unwritten(scratch.get());
    if (Status status = take_steps(*rehearsal, unwritten); !status.ok()) return status;
  }
  Arena arena(scratch.get());
  Status status = take_steps(backend, arena);
  if (arena.bytes() <= bytes) return status;
  return error(Status::Code::device_error, op, "a fault in Strew: it measured ", bytes,
               " bytes of scratch memory, and took ", arena.bytes());
}

}  // namespace strew::detail
