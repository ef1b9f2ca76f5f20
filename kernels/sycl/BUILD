load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

strew_library(
    name = "headers",
    hdrs = [
        "backend.h",
        "direct.h",
        "queue.h",
        "queue_allocator.h",
        "wait.h",
    ],
    visibility = ["//bench/support:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/types",
    ],
)

sycl_library(
    name = "present",
    srcs = [
        "backend.sycl.cc",
        "count.sycl.cc",
        "elementwise.sycl.cc",
        "scatter.sycl.cc",
    ],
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
        "//ops/runtime:__pkg__",
        "//tests/runtime:__pkg__",
    ],
    deps = [":headers"],
)
