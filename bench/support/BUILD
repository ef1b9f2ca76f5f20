load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/cuda:rules.bzl", "cuda_library", "if_cuda")

package(default_visibility = ["//:above_ops"])

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:private"],
    deps = ["//ops"],
)

cuda_library(
    name = "cuda",
    srcs = ["cuda.cu"],
    visibility = ["//visibility:private"],
    deps = [":headers"],
)

strew_library(
    name = "support",
    srcs = [
        "device.cc",
        "index_laws.cc",
    ],
    local_defines = if_cuda(["STREW_WITH_CUDA"]),
    deps = [":headers"] + if_cuda([":cuda"]),
)
