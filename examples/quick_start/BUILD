load("//third_party/bazel:cc.bzl", "strew_binary")

strew_binary(
    name = "quick_start",
    srcs = ["main.cc"],
    deps = ["//ops"],
)
