load("//kernels/common:value_types.bzl", "VALUE_TYPES")
load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/cuda:rules.bzl", "cuda_library")

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//kernels/common",
    ],
)

cuda_library(
    name = "untyped",
    srcs = [
        "device.cu",
        "grouping.cu",
    ],
    deps = [":headers"],
)

[
    cuda_library(
        name = "scatter_" + name,
        srcs = ["scatter.cu"],
        local_defines = ["STREW_VALUE_TYPE=" + type],
        deps = [":untyped"],
    )
    for name, type in VALUE_TYPES.items()
]

cuda_library(
    name = "gpu",
    srcs = [
        "backend.cu",
        "choose.cu",
        "count.cu",
    ],
    visibility = ["//ops:__pkg__"],
    deps = [":untyped"] + [":scatter_" + name for name in VALUE_TYPES],
)
