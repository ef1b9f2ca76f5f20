load("//kernels/gpu:rules.bzl", "kernel_library")
load("//kernels/types:value_types.bzl", "FLOAT_TYPES")

kernel_library(
    name = "owned",
    srcs = ["batch_index.cu"],
    hdrs = [
        "batch_index.h",
        "cell_set.h",
        "fan_in.h",
        "listing.h",
        "offsets.h",
        "owned.h",
        "reducers.h",
        "results.h",
        "tables.h",
        "terms.h",
    ],
    typed_src = "reduce.cu",
    types = FLOAT_TYPES,
    visibility = ["//kernels/gpu:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/gpu/atomic/tables",
        "//kernels/gpu/exact",
        "//kernels/gpu/plans",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/segmented",
        "//kernels/types",
    ],
)
