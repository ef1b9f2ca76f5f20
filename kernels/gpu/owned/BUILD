load("//kernels/gpu:rules.bzl", "kernel_library")
load("//kernels/types:value_types.bzl", "FLOAT_TYPES")

kernel_library(
    name = "owned",
    hdrs = [
        "listing.h",
        "offsets.h",
        "owned.h",
        "results.h",
        "terms.h",
    ],
    typed_src = "reduce.cu",
    types = FLOAT_TYPES,
    visibility = ["//kernels/gpu:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/gpu/exact",
        "//kernels/gpu/plans",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/segmented",
        "//kernels/types",
    ],
)
