load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "primitives",
    srcs = [
        "evictions.cu",
        "fill_unmarked.cu",
        "wide_sums.cu",
    ],
    hdrs = [
        "block_scan.h",
        "divisor.h",
        "evictions.h",
        "fill.h",
        "fill_unmarked.h",
        "for_each_place.h",
        "ranking.h",
        "sampling.h",
        "strided_loads.h",
        "team_sum.h",
        "thread_layout.h",
        "warp_aggregation.h",
        "wide_sums.h",
    ],
    visibility = ["//kernels/gpu:__subpackages__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/runtime",
        "//kernels/types",
    ],
)
