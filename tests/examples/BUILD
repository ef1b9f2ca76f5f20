load("//tests:rules.bzl", "test_library")

test_library(
    name = "examples",
    srcs = [
        "demo_test.cc",
        "manual_test.cc",
    ],
    deps = [
        "//atomics",
        "//examples/demo:library",
        "@strew_eigen//:eigen",
    ],
)
