load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

strew_library(
    name = "module",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//ops:c_api",
        "//ops/runtime:gpu_faults",
        "@strew_python//:limited_api",
        "@strew_xla//:ffi",
    ],
    alwayslink = True,
)

# It exports one symbol, so its CUDA runtime cannot meet a framework's.
strew_binary(
    name = "_native.abi3.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-s",
    ],
    linkshared = True,
    deps = [":module"],
)
