load("//kernels/gpu:rules.bzl", "kernel_library")
load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "faults",
    hdrs = ["faults.h"],
    visibility = ["//kernels/gpu:__pkg__"],
    deps = ["//kernels/common"],
)

kernel_library(
    name = "runtime",
    srcs = [
        "device.cu",
        "faults.cu",
        "scratch_cache.cu",
    ],
    hdrs = [
        "device.h",
        "queue.h",
        "scratch_cache.h",
        "stream_allocator.h",
        "vendor.h",
        "vendors/common.h",
        "vendors/cuda.h",
        "vendors/hip.h",
    ],
    visibility = [
        "//kernels/gpu:__subpackages__",
        "//tests/gpu_host:__pkg__",
        "//tests/runtime:__pkg__",
    ],
    deps = [
        ":faults",
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/tuning",
        "//kernels/types",
    ],
)
