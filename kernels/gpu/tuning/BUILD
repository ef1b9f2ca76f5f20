load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "tuning",
    srcs = ["tuning.cc"],
    hdrs = [
        "amd.h",
        "hopper.h",
        "limits.h",
        "properties.h",
        "tuning.h",
    ],
    visibility = [
        "//bench/refit:__pkg__",
        "//kernels/gpu/atomic/plans:__pkg__",
        "//kernels/gpu/dispatch:__pkg__",
        "//kernels/gpu/plans:__pkg__",
        "//kernels/gpu/runtime:__pkg__",
        "//tests/dispatch:__pkg__",
    ],
)
