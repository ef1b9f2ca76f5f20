load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "elementwise",
    hdrs = [
        "exact_sums.h",
        "factors.h",
        "fetch.h",
        "formulas.h",
        "gather.h",
        "histogram.h",
        "index.h",
        "kernel.h",
        "messages.h",
        "partial_sums.h",
        "statistics.h",
        "values.h",
    ],
    visibility = [
        "//kernels/cpu/elementwise:__pkg__",
        "//kernels/cpu/simd:__pkg__",
        "//kernels/gpu/elementwise:__pkg__",
        "//kernels/gpu/owned:__pkg__",
        "//kernels/sycl:__pkg__",
        "//ops/internal:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/exact",
        "//kernels/types",
    ],
)
