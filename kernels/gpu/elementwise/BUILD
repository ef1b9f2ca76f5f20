load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "elementwise",
    srcs = [
        "copies.cu",
        "elementwise.cu",
    ],
    hdrs = ["elementwise.h"],
    visibility = ["//kernels/gpu:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
    ],
)
