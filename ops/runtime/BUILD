load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "gpu_faults",
    srcs = ["gpu_faults.cc"],
    hdrs = ["gpu_faults.h"],
    implementation_deps = [
        "//kernels/gpu",
        "//ops/internal",
    ],
    visibility = [
        "//python/native:__pkg__",
        "//tests/gpu_host:__pkg__",
    ],
    deps = ["//ops"],
)

strew_library(
    name = "runtime",
    srcs = [
        "context.cc",
        "host_allocator.cc",
        "process_pool.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "host_allocator.h",
        "process_pool.h",
    ],
    implementation_deps = [
        "//kernels/common",
        "//kernels/cpu",
        "//kernels/gpu",
        "//kernels/sycl",
        "//ops:headers",
        "//ops/internal",
        "@strew_eigen//:eigen",
    ],
    visibility = [
        "//ops:__pkg__",
        "//ops/c:__pkg__",
    ],
    deps = ["//kernels/types"],
)
