load("//tests:rules.bzl", "test_library")

test_library(
    name = "dispatch",
    srcs = [
        "refit_test.cc",
        "refusals_test.cc",
        "route_test.cc",
        "tuning_test.cc",
    ],
    hdrs = ["cards.h"],
    deps = [
        "//atomics",
        "//bench/refit:library",
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/dispatch",
        "//kernels/gpu/tuning",
        "//ops/lowering",
    ],
)
