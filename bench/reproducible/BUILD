load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "platforms",
    hdrs = ["platforms.h"],
    linkopts = ["-pthread"],
    visibility = ["//:above_ops"],
    deps = [
        "//atomics",
        "//bench/support:gpu_runtime",
    ],
)

strew_library(
    name = "headers",
    hdrs = [
        "measure.h",
        "methods.h",
        "workloads.h",
    ],
    deps = [
        ":platforms",
        "//atomics",
    ],
)

gpu_library(
    name = "gpu",
    srcs = ["gpu.cu"],
    deps = [":headers"],
)

strew_binary(
    name = "bench-reproducible",
    srcs = ["main.cc"] + if_gpu(
        [],
        ["no_gpu.cc"],
    ),
    deps = [
        ":headers",
        "@strew_cli11//:cli11",
    ] + if_gpu([":gpu"]),
)
