load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")
load("//third_party/cuda:rules.bzl", "cuda_library", "if_cuda")

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//bench/support",
        "//ops",
    ],
)

cuda_library(
    name = "gpu_peers",
    srcs = ["gpu_peers.cu"],
    deps = [":headers"],
)

strew_binary(
    name = "bench",
    srcs = glob(["*.cc"]),
    local_defines = if_cuda(["STREW_WITH_CUDA"]),
    visibility = ["//tests:__pkg__"],
    deps = [":headers"] + if_cuda([":gpu_peers"]),
)
