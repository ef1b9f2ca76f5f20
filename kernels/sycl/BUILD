load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    visibility = ["//bench/support:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common:jobs",
    ],
)

sycl_library(
    name = "present",
    srcs = glob(["*.sycl.cc"]),
    deps = [":headers"],
)

strew_library(
    name = "sycl",
    srcs = if_sycl(
        [],
        ["absent.cc"],
    ),
    implementation_deps = if_sycl([":present"]),
    visibility = [
        "//ops:__pkg__",
        "//tests:__pkg__",
    ],
    deps = [":headers"],
)
