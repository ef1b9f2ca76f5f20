#include "strew/ops/run.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/float_mode.h"
#include "strew/ops/errors.h"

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

// Null if the strategy can solve the problem.
const char* refusal(const Backend& backend, const Problem& problem, Strategy strategy) {
  if (const char* const reason = backend.refusal(problem, strategy)) return reason;
  if (goes_by_runs(strategy)) {
    if (problem.counts) return "does not apply to counts";
    if (!problem.can_group()) return "takes fewer than 2^32 updates";
    if (problem.sums_into_table()) return "does not apply to partial sums";
  } else if (problem.is<InOrder>()) {
    return "does not apply to exact products";
  } else if (strategy == Strategy::partitioned && !problem.can_partition()) {
    return "does not apply to batches, one-byte samples, 2^31 slots or 2^32 updates";
  }
  return nullptr;
}

}  // namespace

Elements Run::scratch(DType dtype, Grid grid) {
  return {arena_.take(grid.size(), size_of(dtype)), dtype, grid.rows * grid.width, grid.width};
}

Elements Run::input(const ConstView& view, RowAxes axes) {
  const std::optional<Elements> rows = as_rows(view, axes);
  return rows ? *rows : as_rows(packed_input(view), axes).value_or(Elements{});
}

Elements Run::output(const View& view, RowAxes axes) {
  const std::optional<Elements> rows = as_rows(view, axes);
  if (rows && rows->batch_stride >= 0 && rows->row_stride >= 0) return *rows;
  return as_rows(packed_output(view), axes).value_or(Elements{});
}

ConstView Run::packed_input(const ConstView& view, int dim) {
  ConstView packed = packed_like(view, dim);
  if (element_count(view) == 0 || same_layout(view, packed)) return packed;
  packed.data = arena_.take(element_count(view), size_of(view.dtype));
  if (runs()) note(backend_.copy(copy_between(view, packed)));
  return packed;
}

View Run::packed_output(const View& view, int dim) {
  const ConstView packed = packed_input(view, dim);
  if (runs() && packed.data != view.data)
    write_backs_.at(write_back_count_++) = copy_between(packed, view);
  View result = view;
  result.data = const_cast<void*>(packed.data);
  result.strides = packed.strides;
  return result;
}

void Run::reduce(Problem problem, Choice choice) {
  if (!status_.ok()) return;
  problem.only_if = only_if_;
  largest_step_ = std::max(largest_step_, problem.value_elements() + problem.out_elements());
  const bool empty = problem.updates == 0 || problem.out_elements() == 0 ||
                     (problem.is_fused() && problem.gathering().source_rows == 0);
  Strategy strategy = choice.requested;
  if (strategy > Strategy::partitioned) {
    status_ = invalid(op_, "unknown strategy ", static_cast<int>(strategy));
    return;
  }
  if (strategy == Strategy::automatic)
    strategy = empty ? Strategy::direct : backend_.choose(problem);
  if (choice.chosen != nullptr) *choice.chosen = strategy;

  if (empty) {
    // With nothing to write, an index can still be bad.
    const bool indexed = problem.updates != 0 && std::holds_alternative<IndexMap>(problem.map);
    if (indexed && runs()) note(backend_.validate(problem));
  } else if (problem.sums_into_table() && !problem.is<IntoDoubles>() &&
             problem.updates > exact::kMaxTerms) {
    // They could all go to one element, which a GPU would only learn once it had written.
    status_ =
        error(Status::Code::unimplemented, op_, "an exact sum takes at most 2^34 updates, not ",
              problem.updates, "; split them by slot");
  } else if (const char* const reason = refusal(backend_, problem, strategy)) {
    status_ =
        error(Status::Code::unimplemented, op_, "the ", name_of(strategy), " strategy ", reason);
  } else {
    note(arena_.temporarily([&] { return backend_.run(problem, strategy, arena_); }));
  }
}

void Run::check_before_writing(const Problem& problem) {
  if (runs() && backend_.kind() == Backend::Kind::cpu) note(backend_.validate(problem));
}

Placement Run::group(Placement placement, bool stable, void* memory) {
  if (placement.is_grouped || placement.updates == 0 || placement.updates > kMaxGrouped)
    return placement;
  largest_step_ = std::max(largest_step_, placement.updates);
  if (memory == nullptr) memory = arena_.take<std::byte>(group_bytes(placement.updates));
  Problem problem = problem_of(op_, Fold::sum, placement, 1, 1, {}, {});
  if (stable) problem.exactness = InOrder{};
  if (status_.ok())
    note(arena_.temporarily([&] { return backend_.group(problem, memory, arena_); }));
  placement.is_grouped = true;
  placement.groups = memory;
  return placement;
}

void Run::refuse(const char* reason) {
  if (status_.ok()) status_ = error(Status::Code::unimplemented, op_, reason);
}

Status Run::finish() {
  for (int i = 0; i < write_back_count_ && runs(); ++i) note(backend_.copy(write_backs_[i]));
  if (runs()) note(backend_.finish());
  return status_;
}

// Packed elements are written 16 bytes at a time.
void Run::fill_bits(Elements to, Grid grid, std::uint64_t bits) {
  constexpr std::int64_t kPieceBytes = 16;
  constexpr std::int64_t kPiecesInRow = 256;
  const auto size = static_cast<std::int64_t>(size_of(to.dtype));
  const bool packed = to.column_stride == 1 && (grid.rows == 1 || to.row_stride == grid.width) &&
                      (grid.batches == 1 || to.batch_stride == grid.rows * grid.width);
  const std::int64_t rows = grid.size() * size / (kPieceBytes * kPiecesInRow);
  // A small fill is better done in one job than in two.
  if (rows < 64 || !packed || reinterpret_cast<std::uintptr_t>(to.data) % kPieceBytes != 0)
    return each(grid, FillBits{to, bits});
  for (std::int64_t filled = size; filled < 8; filled *= 2) bits |= bits << (8 * filled);
  each({1, rows, kPiecesInRow}, FillBits{{to.data, DType::c128, 0, kPiecesInRow}, bits});
  const std::int64_t done = rows * kPiecesInRow * kPieceBytes / size;
  each({1, 1, grid.size() - done}, FillBits{to.from_column(done), bits});
}

void Run::note(const Fault& fault) {
  if (fault) status_ = to_status(fault);
}

Status execute_steps(const Context& context, const char* op,
                     const std::function<void(Run&)>& steps) {
  const DefaultFloatMode mode;
  const Backend& backend = ContextAccess::backend(context);
  std::int64_t largest_step = 0;
  const auto take_steps = [&](const Backend& on, Arena& arena) {
    Run run(op, on, arena);
    steps(run);
    largest_step = run.largest_step();
    return run.finish();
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
  // Not while measuring, since the shape of a launch depends on how its arrays are aligned.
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

Problem problem_of(const char* op, Fold fold, const Placement& placement, std::int64_t batches,
                   std::int64_t width, const Elements& out, const Elements& values) {
  return {op,
          batches,
          placement.updates,
          width,
          placement.slots,
          values.dtype,
          fold,
          placement.sorted,
          /*counts=*/false,
          {values.data, values.batch_stride, values.row_stride},
          {out.data, out.batch_stride, out.row_stride},
          placement.map,
          /*wide_out=*/out.dtype != values.dtype,
          placement.is_grouped,
          placement.groups,
          placement.unusable,
          placement.by_element};
}

Problem counting_problem(const char* op, const Elements& counts, std::int64_t updates, Slot slots,
                         const SlotMap& map) {
  return {op,
          /*batches=*/1,
          updates,
          /*width=*/1,
          slots,
          DType::i64,
          Fold::sum,
          /*sorted=*/false,
          /*counts=*/true,
          {},
          {counts.data, 0, counts.row_stride},
          map};
}

}  // namespace strew::detail
