load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

exports_files(["c_api.h"])

_PUBLIC_HEADERS = [
    "containers.h",
    "context.h",
    "fetch.h",
    "gather.h",
    "histogram.h",
    "index.h",
    "message_gradients.h",
    "ops.h",
    "partial_sums.h",
    "plan.h",
    "scatter.h",
    "statistics.h",
    "status.h",
    "thread_pool.h",
    "view.h",
]

strew_library(
    name = "internal_headers",
    hdrs = glob(
        ["*.h"],
        exclude = _PUBLIC_HEADERS + ["c_api.h"],
    ),
)

strew_library(
    name = "gpu_faults",
    hdrs = ["gpu_faults.h"],
    visibility = [
        "//python/native:__pkg__",
        "//tests/gpu_host:__pkg__",
    ],
    deps = [":ops"],
)

strew_library(
    name = "ops",
    srcs = glob(
        ["*.cc"],
        exclude = ["c_*.cc"],
    ),
    hdrs = _PUBLIC_HEADERS,
    implementation_deps = [
        ":internal_headers",
        "//kernels/common:jobs",
        "//kernels/cpu",
        "//kernels/gpu",
        "//kernels/sycl",
        "@strew_eigen//:eigen",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//atomics",
        "//kernels/common",
    ],
)

strew_library(
    name = "c_api",
    srcs = glob(["c_*.cc"]),
    hdrs = ["c_api.h"],
    implementation_deps = [
        ":internal_headers",
        ":ops",
        "//kernels/common:jobs",
    ],
    visibility = ["//visibility:public"],
    deps = ["@strew_dlpack//:dlpack"],
    alwayslink = True,
)

strew_binary(
    name = "libstrew.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":c_api"],
)

# The header and the shared library, for programs that link to it. It loads Highway.
strew_library(
    name = "shared",
    srcs = [":libstrew.so"],
    hdrs = ["c_api.h"],
    visibility = ["//visibility:public"],
    deps = [
        "@strew_dlpack//:dlpack",
        "@strew_highway//:hwy",
    ],
)
