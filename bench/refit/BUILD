load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

strew_library(
    name = "library",
    srcs = [
        "fit.cc",
        "sweep.cc",
    ],
    hdrs = [
        "fit.h",
        "sweep.h",
    ],
    implementation_deps = [
        "//kernels/gpu/dispatch",
        "@strew_nlohmann_json//:json",
    ],
    visibility = ["//tests/dispatch:__pkg__"],
    deps = [
        "//kernels/common",
        "//kernels/gpu/tuning",
    ],
)

strew_binary(
    name = "refit",
    srcs = ["main.cc"],
    deps = [
        ":library",
        "@strew_cli11//:cli11",
    ],
)
