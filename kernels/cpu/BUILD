load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "cpu",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    implementation_deps = [
        "//kernels/cpu/dispatch",
        "//kernels/cpu/elementwise",
        "//kernels/cpu/primitives",
        "//kernels/cpu/simd",
        "//kernels/cpu/sort",
        "//kernels/cpu/strategies",
    ],
    visibility = ["//ops/runtime:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/types",
    ],
)
