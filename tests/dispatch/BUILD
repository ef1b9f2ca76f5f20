load("//tests:rules.bzl", "test_library")

test_library(
    name = "dispatch",
    srcs = [
        "refusals_test.cc",
        "route_test.cc",
        "tuning_test.cc",
    ],
    hdrs = ["cards.h"],
    deps = [
        "//atomics",
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/dispatch",
        "//kernels/gpu/tuning",
        "//ops/lowering",
    ],
)
