// The shapes that Strew is measured on.
#pragma once

#include <cstdint>
#include <string>

#include "strew/bench/index_file.h"
#include "strew/bench/support/index_laws.h"
#include "strew/ops/ops.h"

namespace strew::bench {

enum class Op : std::uint8_t { add, max, histogram, messages, softmax };

constexpr const char* name_of(Op op) {
  constexpr const char* kNames[] = {"scatter_add", "scatter_max", "histogram", "gather_scatter",
                                    "scatter_softmax"};
  return kNames[static_cast<int>(op)];
}

// `decades` scales normal values by 1e-3 to 1e3, and `zeros` is normal values after a ReLU. In
// `adversarial`, seven values in eight span most of the dtype's exponents, and the second half of
// the updates cancels them.
enum class Values : std::uint8_t { normal, decades, zeros, adversarial };

constexpr const char* name_of(Values values) {
  constexpr const char* kNames[] = {"normal", "decades", "zeros", "adversarial"};
  return kNames[static_cast<int>(values)];
}

// The values are row-major, row-major but one element past an aligned address, or column-major.
enum class Layout : std::uint8_t { rows, misaligned, transposed };

constexpr const char* name_of(Layout layout) {
  constexpr const char* kNames[] = {"rows", "misaligned", "transposed"};
  return kNames[static_cast<int>(layout)];
}

struct Workload {
  const char* name;
  std::int64_t updates;
  std::int64_t width;
  DType dtype;  // Of the values or samples.
  std::int64_t slots;
  support::Law law;
  Op op = Op::add;
  Values values = Values::normal;
  Layout layout = Layout::rows;
  bool by_element = false;                // The index has an entry for each value.
  const IndexFile* index_file = nullptr;  // If set, it is used in place of `law`.

  [[nodiscard]] std::int64_t entries() const { return by_element ? updates * width : updates; }
  [[nodiscard]] std::string law_name() const {
    return index_file != nullptr ? index_file->name : name_of(law);
  }
  [[nodiscard]] DType out_dtype() const { return op == Op::histogram ? DType::i64 : dtype; }
  [[nodiscard]] bool is_fused() const { return op >= Op::messages; }
  [[nodiscard]] std::int64_t value_rows() const { return op == Op::messages ? slots : updates; }
  [[nodiscard]] std::int64_t out_rows() const { return op == Op::softmax ? updates : slots; }
  // Returns a value's offset in the array of values, in elements.
  [[nodiscard]] std::int64_t offset_of(std::int64_t row, std::int64_t column) const {
    if (layout == Layout::transposed) return column * value_rows() + row;
    return row * width + column + (layout == Layout::misaligned ? 1 : 0);
  }
  [[nodiscard]] BinRange range() const {
    return dtype == DType::u8 ? BinRange{0, 256} : BinRange{-4, 4};
  }
};

inline constexpr std::int64_t kM = 1 << 20;

constexpr Workload histogram_of(const char* name, std::int64_t samples, DType dtype,
                                std::int64_t bins, Values values = Values::normal) {
  return {name, samples, 1, dtype, bins, support::Law::uniform, Op::histogram, values};
}

// These are the sizes for a GPU. The CPU takes an eighth of the updates, except in `small`.
inline constexpr Workload kWorkloads[] = {
    {"gnn-f32", 2 * kM, 128, DType::f32, 169'343, support::Law::skewed},
    {"gnn-bf16", 4 * kM, 128, DType::bf16, 169'343, support::Law::skewed},
    {"gnn-large", 16 * kM, 32, DType::f32, 2'449'029, support::Law::skewed},
    {"gnn-sorted", 8 * kM, 64, DType::f32, 232'965, support::Law::sorted},
    {"graph-pool", 4 * kM, 128, DType::f16, 4'096, support::Law::sorted},
    {"embedding-grad", kM / 4, 2048, DType::bf16, 128'256, support::Law::zipf},
    {"moe-combine", kM / 8, 4096, DType::bf16, 16'384, support::Law::topk},
    {"kmeans", 4 * kM, 64, DType::f32, 256, support::Law::uniform},
    {"gnn-fp8", 4 * kM, 256, DType::f8e4m3, 169'343, support::Law::skewed},
    {"forces", 16 * kM, 3, DType::f64, kM, support::Law::uniform},
    {"scalar-l2", 64 * kM, 1, DType::f32, kM, support::Law::uniform},
    {"scalar-dram", 64 * kM, 1, DType::f32, 64 * kM, support::Law::uniform},
    {"scalar-few", 64 * kM, 1, DType::f32, 1'000, support::Law::uniform},
    {"scalar-zipf", 64 * kM, 1, DType::f32, kM, support::Law::zipf},
    {"scalar-hot", 16 * kM, 1, DType::f32, kM, support::Law::hot},
    {"small", 10'556, 16, DType::f32, 2'708, support::Law::skewed},
    {"weighted-bincount", 64 * kM, 1, DType::f32, 50'000, support::Law::zipf},
    {"element-wise", 16'384, 4096, DType::f32, 1'024, support::Law::uniform, Op::add,
     Values::normal, Layout::rows, /*by_element=*/true},
    {"messages-f32", 2 * kM, 128, DType::f32, 169'343, support::Law::skewed, Op::messages},
    {"messages-bf16", 4 * kM, 128, DType::bf16, 169'343, support::Law::skewed, Op::messages},
    {"messages-large", 16 * kM, 32, DType::f32, 2'449'029, support::Law::skewed, Op::messages},
    {"softmax-f32", 2 * kM, 8, DType::f32, 169'343, support::Law::skewed, Op::softmax},
    {"softmax-bf16", 4 * kM, 8, DType::bf16, 169'343, support::Law::skewed, Op::softmax},
    {"softmax-large", 16 * kM, 8, DType::f32, 2'449'029, support::Law::skewed, Op::softmax},
    histogram_of("hist-256", 256 * kM, DType::f32, 256),
    histogram_of("hist-2048", 256 * kM, DType::f32, 2'048),
    histogram_of("hist-32768", 256 * kM, DType::f32, 32'768),
    histogram_of("hist-1M", 256 * kM, DType::f32, kM),
    histogram_of("hist-relu", 256 * kM, DType::f32, 2'048, Values::zeros),
    histogram_of("hist-bytes", 1024 * kM, DType::u8, 256),
};

}  // namespace strew::bench
