load("//third_party/bazel:cc.bzl", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

gpu_library(
    name = "gpu_tests",
    testonly = True,
    srcs = glob(["*.cu"]),
    deps = ["//tests/support"],
    alwayslink = True,
)

# One program, so that the kernels are linked, and carried to a GPU machine, once.
strew_test(
    name = "strew_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    shard_count = 4,
    deps = [
        "//atomics",
        "//examples/demo:library",
        "//tests/support",
        "@eigen",
    ] + if_gpu([":gpu_tests"]),
)
