load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "common",
    hdrs = glob(["*.h"]),
    visibility = [
        "//:above_kernels",
        "//kernels:__subpackages__",
    ],
    deps = ["//atomics"],
)
