load("//third_party/bazel:cc.bzl", "strew_binary")

strew_binary(
    name = "c_api",
    srcs = ["main.c"],
    copts = [
        "-std=c11",
        "-pedantic",
    ],
    visibility = ["//tests/c_api:__pkg__"],
    deps = ["//ops:shared"],
)
