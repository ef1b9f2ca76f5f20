load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

package(default_visibility = ["//:above_ops"])

# This is a separate target so that the tests of the atomics can use it without building the ops.
strew_library(
    name = "gpu_runtime",
    hdrs = ["gpu_runtime.h"],
)

strew_library(
    name = "headers",
    hdrs = glob(
        ["*.h"],
        exclude = ["gpu_runtime.h"],
    ),
    deps = [
        ":gpu_runtime",
        "//ops",
    ],
)

gpu_library(
    name = "gpu",
    srcs = ["gpu.cu"],
    visibility = ["//visibility:private"],
    deps = [":headers"],
)

sycl_library(
    name = "sycl",
    srcs = ["sycl.sycl.cc"],
    visibility = ["//visibility:private"],
    deps = [
        ":headers",
        "//kernels/sycl:headers",
    ],
)

strew_library(
    name = "support",
    srcs = [
        "device.cc",
        "index_laws.cc",
    ] + if_gpu(
        [],
        ["no_gpu.cc"],
    ) + if_sycl(
        [],
        ["no_sycl.cc"],
    ),
    implementation_deps = if_gpu([":gpu"]) + if_sycl([":sycl"]),
    deps = [":headers"],
)
