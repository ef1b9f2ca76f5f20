load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "elementwise",
    srcs = [
        "copies.cu",
        "elementwise.cu",
        "formulas.cu",
        "products.cu",
        "typed.cu",
    ],
    hdrs = [
        "elementwise.h",
        "in_flight.h",
        "typed.h",
    ],
    visibility = ["//kernels/gpu:__pkg__"],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/common/elementwise",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
    ],
)
