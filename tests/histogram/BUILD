load("//tests:rules.bzl", "test_library")

test_library(
    name = "histogram",
    srcs = [
        "counting_test.cc",
        "listed_edges_test.cc",
        "options_test.cc",
    ],
)
