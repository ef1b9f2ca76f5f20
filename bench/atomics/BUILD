load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "headers",
    hdrs = ["comparison.h"],
    deps = [
        "//atomics",
        "//bench/support",
    ],
)

gpu_library(
    name = "gpu",
    srcs = ["gpu.cu"],
    deps = [":headers"],
)

strew_binary(
    name = "bench-atomics",
    srcs = [
        "cpu.cc",
        "main.cc",
    ] + if_gpu(
        [],
        ["no_gpu.cc"],
    ),
    cxxopts = ["-std=c++20"],
    deps = [
        ":headers",
        "@strew_cli11//:cli11",
    ] + if_gpu([":gpu"]),
)
