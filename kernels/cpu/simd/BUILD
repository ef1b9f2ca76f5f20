load("//kernels/types:value_types.bzl", "VALUE_TYPES")
load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "targets",
    hdrs = ["targets.h"],
    visibility = ["//tests/support:__pkg__"],
    deps = ["@strew_highway//:hwy"],
)

strew_library(
    name = "headers",
    hdrs = [
        "bin_grid-inl.h",
        "element_loops.h",
        "estimates-inl.h",
        "even_bins-inl.h",
        "finish-inl.h",
        "interleave.h",
        "listed_bins-inl.h",
        "proved_sums-inl.h",
        "row_loops.h",
        "row_products-inl.h",
        "rows-inl.h",
        "scatter-inl.h",
        "segments-inl.h",
        "simd-inl.h",
        "slot_loops.h",
        "softmax-inl.h",
        "variance-inl.h",
    ],
    # Highway has each source include itself once for each target.
    textual_hdrs = [
        "element_loops.cc",
        "interleave.cc",
        "row_loops.cc",
        "slot_loops.cc",
    ],
    deps = [
        ":targets",
        "//atomics",
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/common/exact",
        "//kernels/cpu/exact",
        "//kernels/cpu/primitives",
        "@strew_highway//:math",
    ],
)

[
    strew_library(
        name = "row_loops_" + name,
        srcs = ["row_loops.cc"],
        local_defines = ["STREW_VALUE_TYPE=" + type],
        deps = [":headers"],
    )
    for name, type in VALUE_TYPES.items()
]

strew_library(
    name = "simd",
    srcs = [
        "element_loops.cc",
        "interleave.cc",
        "slot_loops.cc",
    ],
    visibility = ["//kernels/cpu:__subpackages__"],
    deps = [":headers"] + [":row_loops_" + name for name in VALUE_TYPES],
)
