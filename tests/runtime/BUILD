load("//tests:rules.bzl", "test_library")
load("//third_party/bazel:cc.bzl", "link_only")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

test_library(
    name = "runtime",
    srcs = [
        "context_test.cc",
        "sycl_test.cc",
    ],
    deps = ["@strew_eigen//:eigen"],
)

# Apart, because ThreadSanitizer runs it too.
test_library(
    name = "threaded",
    srcs = ["concurrency_test.cc"],
    deps = ["@strew_eigen//:eigen"],
)

# It replaces operator new, and so needs a program of its own.
test_library(
    name = "heap",
    srcs = ["heap_test.cc"],
)

gpu_library(
    name = "gpu",
    testonly = True,
    srcs = [
        "cuda_code_test.cu",
        "gpu_graph_test.cu",
        "gpu_stream_test.cu",
    ],
    deps = [
        "//kernels/gpu/runtime",
        "//tests/support",
    ],
    alwayslink = True,
)

sycl_library(
    name = "sycl",
    testonly = True,
    srcs = ["sycl_waits_test.sycl.cc"],
    deps = [
        "//kernels/sycl",
        "//tests/support",
    ],
)

link_only(
    name = "devices",
    testonly = True,
    visibility = ["//tests:__pkg__"],
    deps = if_gpu([":gpu"]) + if_sycl([":sycl"]),
)
