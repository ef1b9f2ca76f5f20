load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "plans",
    srcs = [
        "contention.cc",
        "table_plans.cc",
    ],
    hdrs = [
        "capacity.h",
        "contention.h",
        "packed_keys.h",
        "table_plans.h",
        "touched_slots.h",
    ],
    visibility = [
        "//kernels/gpu:__subpackages__",
        "//tests/dispatch:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//kernels/gpu/tuning",
        "//kernels/types",
    ],
)
