load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "headers",
    hdrs = [
        "backward.h",
        "problem.h",
        "taps.h",
    ],
    deps = ["//atomics"],
)

gpu_library(
    name = "on_gpu",
    srcs = ["on_gpu.cu"],
    deps = [":headers"],
)

strew_library(
    name = "grid_sample",
    srcs = ["call.cc"],
    hdrs = ["call.h"],
    implementation_deps = [":headers"] + if_gpu([":on_gpu"]),
    local_defines = if_gpu(["STREW_HAS_GPU"]),
    visibility = ["//python/native:__pkg__"],
    deps = ["//python/native:arguments"],
)
