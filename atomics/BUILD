load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "atomics",
    hdrs = glob([
        "*.h",
        "backends/*.h",
    ]),
    visibility = ["//visibility:public"],
)
