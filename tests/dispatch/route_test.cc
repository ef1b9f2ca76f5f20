// The route that each kind of call takes, on the CPU and on a GPU. No tensor is read.
#include "strew/ops/lowering/route.h"

#include <gtest/gtest.h>
#include <algorithm>

#include <cstdint>
#include <initializer_list>
#include <string>

#include "strew/kernels/gpu/dispatch/select.h"
#include "strew/tests/dispatch/cards.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/stand_in.h"

namespace strew::test {
namespace {

constexpr std::int64_t kUpdates = 100'000;
constexpr std::int64_t kSlots = 1'000;
constexpr std::int64_t kWidth = 8;

View tensor(DType dtype, std::initializer_list<std::int64_t> shape) {
  View result;
  result.dtype = dtype;
  result.rank = static_cast<int>(shape.size());
  std::copy(shape.begin(), shape.end(), result.shape.begin());
  result.set_packed_strides();
  return result;
}

class Routes : public testing::Test {
 protected:
  void use(DType dtype) { out.dtype = src.dtype = dtype; }

  [[nodiscard]] std::string on_cpu(Reduce reduce) const {
    return route(detail::ContextAccess::backend(cpu_), reduce);
  }

  [[nodiscard]] std::string on_gpu(Reduce reduce) const {
    const StandIn gpu(detail::ContextAccess::backend(cpu_),
                      [](const auto& problem, Strategy requested) {
                        return detail::gpu::select_strategy(h100(), problem, requested);
                      });
    return route(gpu, reduce);
  }

  View out = tensor(DType::f32, {kSlots, kWidth});
  View src = tensor(DType::f32, {kUpdates, kWidth});
  View index = tensor(DType::i64, {kUpdates});
  bool are_coordinates = false;
  ScatterOptions options;

 private:
  [[nodiscard]] std::string route(const detail::Backend& backend, Reduce reduce) const {
    const ConstView target = out;
    const ConstView source = src;
    const Index given = are_coordinates ? Index::coordinates(index) : Index(index);
    detail::IndexForm form;
    EXPECT_TRUE(is_ok(form.analyse("scatter", cpu_, given, {"out", target}, {"src", source},
                                   {options.dim, Bounds::error})));
    return to_string(
        detail::lower({out.dtype, src.dtype, reduce, options}, backend, form, target, source));
  }

  Context cpu_ = Context::cpu();
};

TEST_F(Routes, APlainReductionIsOnePass) {
  EXPECT_EQ(on_cpu(Reduce::sum), "fold sum in f32, index as given, collapsed");
  use(DType::bf16);
  EXPECT_EQ(on_gpu(Reduce::max), "fold max in f32, index as given, collapsed");
}

TEST_F(Routes, OnlyANeutralFillKeepsItOnePass) {
  options.fill = 0;
  EXPECT_EQ(on_cpu(Reduce::sum), "fold sum in f32, fills first, index as given, rows");
  EXPECT_EQ(on_cpu(Reduce::max), "fold and finish max in f32, counts, index resolved, rows");
  options.fill = Fill::identity();
  EXPECT_EQ(on_cpu(Reduce::max), "fold max in f32, fills first, index as given, rows");
}

TEST_F(Routes, AMeanCounts) {
  EXPECT_EQ(on_cpu(Reduce::mean), "fold and finish mean in f32, counts, index resolved, rows");
  use(DType::i32);
  EXPECT_EQ(on_cpu(Reduce::mean), "fold and finish mean in i64, counts, index resolved, rows");
}

TEST_F(Routes, DtypesWithoutKernelsAreWidened) {
  use(DType::boolean);
  EXPECT_EQ(on_cpu(Reduce::sum), "fold and finish max in i32, index as given, rows");
  use(DType::f16);
  EXPECT_EQ(on_cpu(Reduce::mul), "fold and finish mul in f32, index as given, rows");
}

TEST_F(Routes, AnExactSumResolvesItsIndexBeforeItFills) {
  options.exact = true;
  EXPECT_EQ(on_cpu(Reduce::sum), "exact sum in f32, index as given, rows");
  options.fill = 0;
  options.nan = Nan::skip;
  EXPECT_EQ(on_cpu(Reduce::sum),
            "exact sum in f32, fills first, skips NaN, counts, index resolved, rows");
}

TEST_F(Routes, AGpuFindsPositionsInOnePass) {
  options.positions = tensor(DType::i64, {kSlots, kWidth});
  EXPECT_EQ(on_cpu(Reduce::min), "fold and finish min in f32, counts, index resolved, rows");
  EXPECT_EQ(on_gpu(Reduce::min), "arg-reduce min in f32, index as given, rows");
  src.shape[0] = index.shape[0] = 0;
  EXPECT_EQ(on_gpu(Reduce::min), "fold and finish min in f32, counts, index resolved, rows");
}

TEST_F(Routes, AnElementWiseIndexIsFlattenedForSegments) {
  index = tensor(DType::i64, {kUpdates, kWidth});
  EXPECT_EQ(on_gpu(Reduce::sum), "fold sum in f32, index by element, rows");
  options.strategy = Strategy::grouped;
  EXPECT_EQ(on_gpu(Reduce::sum), "fold sum in f32, index as given, rows");
}

TEST_F(Routes, AnIndexForEachBatchIsKept) {
  out = tensor(DType::f32, {64, 64, kSlots});
  src = tensor(DType::f32, {64, 64, kUpdates});
  index = tensor(DType::i64, {64, 1, kUpdates});
  options.dim = 2;
  EXPECT_EQ(on_cpu(Reduce::mean), "fold and finish mean in f32, counts, index by batch, rows");
  EXPECT_EQ(on_gpu(Reduce::mean), "fold and finish mean in f32, counts, index by batch, rows");
  options.fill = 0;
  EXPECT_EQ(on_cpu(Reduce::mean), "fold mean in f32, epilogue, index by batch, rows");
  options.fill.reset();
  options.exact = true;
  EXPECT_EQ(on_cpu(Reduce::mean), "exact mean in f32, counts, index resolved, rows");
}

TEST_F(Routes, ManyBatchesOfScalarsEndInAnEpilogue) {
  out = tensor(DType::f32, {8, 64, 32'768});
  src = tensor(DType::f32, {8, 64, kUpdates});
  index = tensor(DType::i64, {8, 1, kUpdates});
  options.dim = 2;
  options.fill = 0;
  EXPECT_EQ(on_gpu(Reduce::mean), "fold mean in f32, epilogue, index by batch, rows");
  options.exact = true;
  EXPECT_EQ(on_gpu(Reduce::sum), "exact sum in f32, epilogue, index by batch, rows");
}

TEST_F(Routes, WideRowsEndInAnEpilogue) {
  out = tensor(DType::f32, {kUpdates / 4, 512});
  src = tensor(DType::f32, {kUpdates, 512});
  options.fill = 0;
  for (const std::string& route : {on_cpu(Reduce::mean), on_gpu(Reduce::mean)})
    EXPECT_EQ(route, "fold mean in f32, epilogue, index as given, rows");
  EXPECT_EQ(on_gpu(Reduce::max), "fold max in f32, epilogue, index as given, rows");
  options.exact = true;
  EXPECT_EQ(on_gpu(Reduce::mean), "exact mean in f32, epilogue, index as given, rows");
}

TEST_F(Routes, BytesAndRepeatedValuesAreReadAsTheyLie) {
  out = tensor(DType::f32, {256, 64});
  src = tensor(DType::f32, {kUpdates, 64});
  src.strides = {1, 0};
  index = tensor(DType::u8, {kUpdates, 64});
  EXPECT_EQ(on_gpu(Reduce::sum), "fold sum in f32, index by element, rows of one value");
}

TEST_F(Routes, OnlyAGpuReadsColumnsAsTheyLie) {
  src.strides = {1, kUpdates};
  EXPECT_EQ(on_cpu(Reduce::sum), "fold sum in f32, index as given, transposed");
  EXPECT_EQ(on_gpu(Reduce::sum), "fold sum in f32, index as given, columns");
}

TEST_F(Routes, CoordinatesOfScalarsAreFlattenedWithinASum) {
  constexpr std::int64_t kPoints = 10'000'000;
  are_coordinates = true;
  out = tensor(DType::f32, {100, 100});
  src = tensor(DType::f32, {kPoints});
  index = tensor(DType::i64, {kPoints, 2});
  EXPECT_EQ(on_cpu(Reduce::sum), "fold sum in f32, index by coordinates, rows");
  EXPECT_EQ(on_gpu(Reduce::sum), "fold sum in f32, index by coordinates, rows");
  EXPECT_EQ(on_gpu(Reduce::max), "fold max in f32, index as given, rows");
}

}  // namespace
}  // namespace strew::test
