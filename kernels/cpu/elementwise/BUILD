load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "elementwise",
    srcs = [
        "copies.cc",
        "elementwise.cc",
        "formulas.cc",
        "gather.cc",
        "known_dtypes.cc",
        "shares.cc",
    ],
    hdrs = [
        "copies.h",
        "elementwise.h",
        "shares.h",
    ],
    implementation_deps = [
        "//kernels/common/elementwise",
        "//kernels/cpu/simd",
    ],
    visibility = ["//kernels/cpu:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/cpu/primitives",
    ],
)
