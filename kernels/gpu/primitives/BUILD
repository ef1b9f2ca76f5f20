load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "primitives",
    srcs = [
        "evictions.cu",
        "wide_sums.cu",
    ],
    hdrs = [
        "block_scan.h",
        "clear_positions.h",
        "evictions.h",
        "fill.h",
        "for_each_place.h",
        "ranking.h",
        "sampling.h",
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
