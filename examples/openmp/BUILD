load("//third_party/bazel:cc.bzl", "strew_binary")

strew_binary(
    name = "openmp",
    srcs = ["main.cc"],
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
    deps = [
        "//atomics",
        "@strew_eigen//:eigen",
    ],
)
