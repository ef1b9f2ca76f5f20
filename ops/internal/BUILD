load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "internal",
    srcs = [
        "arguments.cc",
        "bin_edges.cc",
        "index_form.cc",
        "layout.cc",
        "messages.cc",
        "op_executor.cc",
        "reduction_checks.cc",
        "samples.cc",
    ],
    hdrs = [
        "arguments.h",
        "bin_edges.h",
        "context_access.h",
        "errors.h",
        "folds.h",
        "index_form.h",
        "layout.h",
        "messages.h",
        "op_executor.h",
        "placement.h",
        "plan_access.h",
        "reduction_checks.h",
        "samples.h",
    ],
    implementation_deps = ["//atomics"],
    visibility = [
        "//ops:__subpackages__",
        "//tests/dispatch:__pkg__",
        "//tests/python/fake_rocm:__pkg__",
        "//tests/support:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/types",
        "//ops:headers",
        "//ops/abi",
    ],
)
