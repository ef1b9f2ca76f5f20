load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "exact",
    srcs = [
        "round_or_recompute.cc",
        "tables.cc",
    ],
    hdrs = [
        "round_or_recompute.h",
        "tables.h",
    ],
    implementation_deps = ["//atomics"],
    visibility = ["//kernels/cpu/simd:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/cpu/primitives",
    ],
)
