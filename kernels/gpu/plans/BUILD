load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "plans",
    srcs = ["owners.cc"],
    hdrs = [
        "dot_parts.h",
        "grid_axes.h",
        "owners.h",
    ],
    visibility = ["//kernels/gpu:__subpackages__"],
    deps = [
        "//kernels/common",
        "//kernels/gpu/tuning",
    ],
)
