load("//kernels/common:value_types.bzl", "VALUE_TYPES")
load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "simd_targets",
    hdrs = ["simd_targets.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["@strew_highway//:hwy"],
)

strew_library(
    name = "leaf_headers",
    hdrs = [
        "machine.h",
        "prefetch.h",
        "row_loops.h",
        "settle.h",
        "slot_loops.h",
        "table.h",
        "tasks.h",
    ] + glob(["*-inl.h"]),
    # Highway has each source include itself once for each target.
    textual_hdrs = [
        "row_loops.cc",
        "slot_loops.cc",
    ],
    deps = [
        ":simd_targets",
        "//kernels/common",
    ],
)

[
    strew_library(
        name = "row_loops_" + name,
        srcs = ["row_loops.cc"],
        local_defines = ["STREW_VALUE_TYPE=" + type],
        deps = [":leaf_headers"],
    )
    for name, type in VALUE_TYPES.items()
]

strew_library(
    name = "cpu",
    srcs = [
        "backend.cc",
        "by_element.cc",
        "choose.cc",
        "copies.cc",
        "counting.cc",
        "direct.cc",
        "eviction_log.cc",
        "exact_tables.cc",
        "fused_runs.cc",
        "grouping.cc",
        "index_check.cc",
        "jobs.cc",
        "long_runs.cc",
        "partitioned.cc",
        "privatized.cc",
        "segmented.cc",
        "settle.cc",
        "slot_loops.cc",
    ],
    hdrs = [
        "backend.h",
        "copies.h",
        "eviction_log.h",
        "fused_runs.h",
        "grouping.h",
        "index_check.h",
        "jobs.h",
        "long_runs.h",
        "message_rows.h",
        "strategies.h",
    ],
    visibility = ["//ops:__pkg__"],
    deps = [
        ":leaf_headers",
        "//atomics",
        "//kernels/common",
        "//kernels/common:jobs",
    ] + [":row_loops_" + name for name in VALUE_TYPES],
)
