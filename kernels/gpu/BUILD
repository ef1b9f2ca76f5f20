load("//third_party/bazel:cc.bzl", "CXXOPTS", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "headers",
    hdrs = ["backend.h"],
    deps = [
        "//kernels/common",
        "//kernels/gpu/runtime:faults",
    ],
)

gpu_library(
    name = "present",
    srcs = ["backend.cu"],
    cxxopts = CXXOPTS,
    deps = [
        ":headers",
        "//kernels/gpu/atomic",
        "//kernels/gpu/dispatch",
        "//kernels/gpu/elementwise",
        "//kernels/gpu/exact",
        "//kernels/gpu/owned",
        "//kernels/gpu/runtime",
        "//kernels/gpu/segmented",
        "//kernels/gpu/sort",
        "//kernels/gpu/unique",
    ],
)

strew_library(
    name = "gpu",
    srcs = if_gpu(
        [],
        ["absent.cc"],
    ),
    implementation_deps = if_gpu([":present"]),
    visibility = [
        "//ops/c:__pkg__",
        "//ops/runtime:__pkg__",
        "//tests/python/fake_rocm:__pkg__",
    ],
    deps = [":headers"],
)
