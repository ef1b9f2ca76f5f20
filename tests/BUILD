load("//third_party/bazel:cc.bzl", "strew_library", "strew_test")
load("//third_party/cuda:rules.bzl", "cuda_library", "if_cuda")

strew_library(
    name = "headers",
    testonly = True,
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//tests/support",
    ],
)

cuda_library(
    name = "gpu_tests",
    testonly = True,
    srcs = glob(["*.cu"]),
    deps = [":headers"],
    alwayslink = True,
)

# One program, so that the kernels are linked, and carried to a GPU machine, once.
strew_test(
    name = "strew_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    local_defines = if_cuda(["STREW_WITH_CUDA"]),
    shard_count = 4,
    deps = [
        ":headers",
        "//examples/demo:library",
        "@eigen",
    ] + if_cuda([":gpu_tests"]),
)
