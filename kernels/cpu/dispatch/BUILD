load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "dispatch",
    srcs = ["select.cc"],
    hdrs = ["select.h"],
    implementation_deps = ["//kernels/cpu/strategies"],
    visibility = ["//kernels/cpu:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/cpu/primitives",
    ],
)
