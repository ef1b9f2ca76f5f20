load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

exports_files(["c_api.h"])

# Apart from the sources, because the folders beneath this one include them too.
strew_library(
    name = "headers",
    hdrs = [
        "containers.h",
        "context.h",
        "fetch.h",
        "gather.h",
        "gradients.h",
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
        "unique.h",
        "view.h",
    ],
    visibility = ["//ops:__subpackages__"],
    deps = [
        "//atomics",
        "//kernels/types",
    ],
)

strew_library(
    name = "ops",
    srcs = [
        "fetch.cc",
        "gather.cc",
        "gather_scatter.cc",
        "gather_scatter_gradients.cc",
        "histogram.cc",
        "histogram_bins.cc",
        "message_gradients.cc",
        "partial_sums.cc",
        "plan.cc",
        "scatter.cc",
        "scatter_gradients.cc",
        "statistic_gradients.cc",
        "statistics.cc",
        "unique.cc",
    ],
    implementation_deps = [
        "//kernels/common",
        "//ops/internal",
        "//ops/lowering",
        "//ops/runtime",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":headers",
        # The ops take Eigen's matrices and thread pools, so their callers get its headers too.
        "@strew_eigen//:eigen",
    ],
)

strew_library(
    name = "c_api_header",
    hdrs = ["c_api.h"],
    visibility = [
        "//ops/c:__pkg__",
        "//python/native:__pkg__",
    ],
    deps = ["@strew_dlpack//:dlpack"],
)

strew_library(
    name = "c_api",
    implementation_deps = ["//ops/c"],
    visibility = ["//visibility:public"],
    deps = [":c_api_header"],
)

strew_binary(
    name = "libstrew.so",
    additional_linker_inputs = ["//ops/c:exports.lds"],
    linkopts = ["-Wl,--version-script=$(location //ops/c:exports.lds)"],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":c_api"],
)

# The header and the shared library, for programs that link to it. It loads Highway.
strew_library(
    name = "shared",
    srcs = [":libstrew.so"],
    visibility = ["//visibility:public"],
    deps = [
        ":c_api_header",
        "@strew_highway//:hwy",
    ],
)
