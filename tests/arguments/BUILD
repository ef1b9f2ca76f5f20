load("//tests:rules.bzl", "test_library")

test_library(
    name = "arguments",
    srcs = [
        "containers_test.cc",
        "eigen_test.cc",
        "errors_test.cc",
    ],
    deps = ["@strew_eigen//:eigen"],
)
