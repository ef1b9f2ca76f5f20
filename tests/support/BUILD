load("//third_party/bazel:cc.bzl", "strew_library")

package(default_visibility = ["//tests:__subpackages__"])

strew_library(
    name = "reference",
    testonly = True,
    srcs = ["number_format.cc"],
    hdrs = ["number_format.h"],
)

strew_library(
    name = "support",
    testonly = True,
    srcs = glob(
        ["*.cc"],
        exclude = ["number_format.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["number_format.h"],
    ),
    deps = [
        ":reference",
        "//bench/support",
        "//kernels/cpu:simd_targets",
        "//ops",
        "@googletest//:gtest",
    ],
)
