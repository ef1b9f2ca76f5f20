load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "exact",
    hdrs = [
        "certificate.h",
        "estimate.h",
        "rounding.h",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//atomics",
        "//kernels/types",
    ],
)
