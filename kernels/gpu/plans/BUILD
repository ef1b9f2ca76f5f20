load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "plans",
    srcs = [
        "owned_tables.cc",
        "owners.cc",
    ],
    hdrs = [
        "dot_parts.h",
        "grid_axes.h",
        "owned_tables.h",
        "owners.h",
    ],
    visibility = ["//kernels/gpu:__subpackages__"],
    deps = [
        "//kernels/common",
        "//kernels/gpu/tuning",
    ],
)
