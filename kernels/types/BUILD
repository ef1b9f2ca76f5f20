load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "types",
    hdrs = [
        "allocator.h",
        "dtype.h",
        "elements.h",
        "executor.h",
        "fetch_op.h",
        "policies.h",
        "rank.h",
    ],
    visibility = [
        "//kernels:__subpackages__",
        "//ops:__subpackages__",
        "//python/native:__pkg__",
    ],
    deps = ["//atomics"],
)
