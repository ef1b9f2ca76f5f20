load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "sort",
    srcs = [
        "buckets.cu",
        "counting_sort.cu",
        "grouping.cu",
        "ordering.cu",
        "pair_sort.cu",
    ],
    hdrs = [
        "bucket_walk.h",
        "buckets.h",
        "counting_sort.h",
        "grouping.h",
        "groups.h",
        "ordering.h",
        "pair_sort.h",
        "tile_sort.h",
    ],
    visibility = [
        "//kernels/gpu:__pkg__",
        "//kernels/gpu/atomic:__pkg__",
        "//kernels/gpu/segmented:__pkg__",
        "//kernels/gpu/unique:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/types",
    ],
)
