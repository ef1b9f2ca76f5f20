load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "unique",
    srcs = ["unique.cu"],
    hdrs = [
        "key_set.h",
        "unique.h",
    ],
    visibility = ["//kernels/gpu:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/sort",
    ],
)
