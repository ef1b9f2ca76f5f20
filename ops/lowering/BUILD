load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "lowering",
    srcs = [
        "along_dim.cc",
        "contraction.cc",
        "exact_sum.cc",
        "gradient_steps.cc",
        "message_reduction.cc",
        "operands.cc",
        "product_gradients.cc",
        "reduction.cc",
        "route.cc",
        "sample.cc",
        "scatter_steps.cc",
    ],
    hdrs = [
        "along_dim.h",
        "contraction.h",
        "exact_sum.h",
        "gradient_steps.h",
        "message_reduction.h",
        "operands.h",
        "product_gradients.h",
        "reduction.h",
        "route.h",
        "sample.h",
        "scatter_steps.h",
    ],
    visibility = [
        "//ops:__pkg__",
        "//tests/dispatch:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//ops:headers",
        "//ops/internal",
    ],
)
