load("//kernels/common:value_types.bzl", "FLOAT_TYPES", "VALUE_TYPES")
load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//kernels/common",
    ],
)

gpu_library(
    name = "untyped",
    srcs = [
        "buckets.cu",
        "counting_sort.cu",
        "device.cu",
        "evictions.cu",
        "grouping.cu",
        "ordering.cu",
        "partition.cu",
        "table_plans.cu",
        "tiles.cu",
        "touched_slots.cu",
    ],
    deps = [":headers"],
)

[
    gpu_library(
        name = "scatter_" + name,
        srcs = ["scatter.cu"],
        local_defines = ["STREW_VALUE_TYPE=" + type],
        deps = [":untyped"],
    )
    for name, type in VALUE_TYPES.items()
]

[
    gpu_library(
        name = "exact_runs_" + name,
        srcs = ["exact_runs.cu"],
        local_defines = ["STREW_VALUE_TYPE=" + type],
        deps = [":untyped"],
    )
    for name, type in FLOAT_TYPES.items()
]

gpu_library(
    name = "jobs",
    srcs = ["jobs.cu"],
    deps = [
        ":untyped",
        "//kernels/common:jobs",
    ],
)

gpu_library(
    name = "present",
    srcs = [
        "backend.cu",
        "choose.cu",
        "copies.cu",
        "count.cu",
        "exact_tables.cu",
        "locating.cu",
    ],
    deps = [
               ":jobs",
               ":untyped",
           ] + [":scatter_" + name for name in VALUE_TYPES] +
           [":exact_runs_" + name for name in FLOAT_TYPES],
)

strew_library(
    name = "gpu",
    srcs = if_gpu(
        [],
        ["absent.cc"],
    ),
    implementation_deps = if_gpu([":present"]),
    visibility = ["//ops:__pkg__"],
    deps = [":headers"],
)
