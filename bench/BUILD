load("//third_party/bazel:cc.bzl", "link_only", "strew_binary", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//bench/support",
        "//ops",
    ],
)

gpu_library(
    name = "gpu_peers",
    srcs = ["gpu_peers.cu"],
    deps = [":headers"],
)

link_only(
    name = "device_peers",
    deps = if_gpu([":gpu_peers"]),
)

strew_binary(
    name = "bench",
    srcs = glob(
        ["*.cc"],
        exclude = ["no_gpu_peers.cc"],
    ) + if_gpu(
        [],
        ["no_gpu_peers.cc"],
    ),
    deps = [
        ":device_peers",
        ":headers",
        "@strew_cli11//:cli11",
        "@strew_nlohmann_json//:json",
    ],
)
