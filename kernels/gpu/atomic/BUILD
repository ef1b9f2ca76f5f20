load("//kernels/gpu:rules.bzl", "kernel_library")
load("//kernels/types:value_types.bzl", "VALUE_TYPES")

kernel_library(
    name = "atomic",
    srcs = [
        "arg_reduce.cu",
        "centred.cu",
        "count.cu",
        "grid.cu",
        "partition.cu",
        "touched_slots.cu",
    ],
    hdrs = [
        "atomic.h",
        "by_atomics.h",
        "direct.h",
        "low_contention.h",
        "partition.h",
        "privatized.h",
        "touched_slots.h",
        "wide_rows.h",
    ],
    typed_src = "scatter.cu",
    types = VALUE_TYPES,
    visibility = [
        "//kernels/gpu:__pkg__",
        "//kernels/gpu/exact:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/atomic/tables",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/sort",
        "//kernels/types",
    ],
)
