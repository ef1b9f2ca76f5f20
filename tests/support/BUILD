load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "support",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tests:__pkg__"],
    deps = [
        "//bench/support",
        "//kernels/cpu:simd_targets",
        "//ops",
        "@googletest//:gtest",
    ],
)
