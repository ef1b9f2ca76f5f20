load("//third_party/bazel:cc.bzl", "strew_library")

_PUBLIC_HEADERS = [
    "context.h",
    "histogram.h",
    "ops.h",
    "scatter.h",
    "status.h",
    "thread_pool.h",
    "view.h",
]

strew_library(
    name = "internal_headers",
    hdrs = glob(
        ["*.h"],
        exclude = _PUBLIC_HEADERS,
    ),
)

strew_library(
    name = "ops",
    srcs = glob(["*.cc"]),
    hdrs = _PUBLIC_HEADERS,
    implementation_deps = [
        ":internal_headers",
        "//kernels/cpu",
        "//kernels/gpu",
        "//kernels/sycl",
        "@eigen",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//atomics",
        "//kernels/common",
    ],
)
