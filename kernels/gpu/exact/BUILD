load("//kernels/gpu:rules.bzl", "kernel_library")
load("//kernels/types:value_types.bzl", "FLOAT_TYPES")

kernel_library(
    name = "exact",
    srcs = ["tables.cu"],
    hdrs = [
        "exact.h",
        "fallback_sink.h",
        "proved_piece.h",
        "proving_sink.h",
        "split_updates.h",
    ],
    typed_src = "segments.cu",
    types = FLOAT_TYPES,
    visibility = [
        "//kernels/gpu:__pkg__",
        "//kernels/gpu/owned:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/exact",
        "//kernels/gpu/atomic",
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/atomic/tables",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/segmented",
        "//kernels/types",
    ],
)
