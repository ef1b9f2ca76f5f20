load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

strew_library(
    name = "library",
    srcs = [
        "analysis.cc",
        "column_names.cc",
        "edge_list.cc",
        "graph.cc",
        "records.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bench/support",
        "//ops",
    ],
)

strew_binary(
    name = "demo",
    srcs = ["main.cc"],
    deps = [":library"],
)
