load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "primitives",
    hdrs = [
        "leaf_loops.h",
        "machine.h",
        "prefetch.h",
        "runs.h",
        "table.h",
        "tasks.h",
    ],
    visibility = ["//kernels/cpu:__subpackages__"],
    deps = [
        "//kernels/common",
        "//kernels/types",
    ],
)
