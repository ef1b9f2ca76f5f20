load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "sort",
    srcs = [
        "key_sort.cc",
        "radix.cc",
        "unique.cc",
    ],
    hdrs = [
        "key_sort.h",
        "radix.h",
        "unique.h",
    ],
    implementation_deps = ["//atomics"],
    visibility = [
        "//kernels/cpu:__pkg__",
        "//kernels/cpu/strategies:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//kernels/cpu/primitives",
    ],
)
