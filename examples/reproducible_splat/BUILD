load("//third_party/bazel:cc.bzl", "strew_binary")
load("//third_party/gpu:rules.bzl", "gpu_library")

gpu_library(
    name = "main",
    srcs = ["main.cu"],
    deps = [
        "//atomics",
        "//bench/reproducible:platforms",
    ],
)

strew_binary(
    name = "reproducible_splat",
    deps = [":main"],
)
