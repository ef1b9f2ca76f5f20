load("//third_party/bazel:cc.bzl", "strew_binary")

strew_binary(
    name = "c_program",
    srcs = ["main.c"],
    copts = [
        "-std=c11",
        "-pedantic",
    ],
    linkopts = ["-pthread"],
    deps = ["//atomics"],
)
