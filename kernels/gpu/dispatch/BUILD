load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "dispatch",
    srcs = [
        "cost_model.cc",
        "select.cc",
    ],
    hdrs = [
        "cost_model.h",
        "select.h",
    ],
    implementation_deps = [
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/plans",
    ],
    visibility = [
        "//bench/refit:__pkg__",
        "//kernels/gpu:__pkg__",
        "//tests/dispatch:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//kernels/gpu/tuning",
    ],
)
