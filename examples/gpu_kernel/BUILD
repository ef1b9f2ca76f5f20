load("//third_party/bazel:cc.bzl", "strew_binary")
load("//third_party/gpu:rules.bzl", "gpu_library")

gpu_library(
    name = "main",
    srcs = ["main.cu"],
    deps = [
        "//atomics",
        "//bench/support:gpu_runtime",
    ],
)

strew_binary(
    name = "gpu_kernel",
    deps = [":main"],
)
