load("//third_party/bazel:cc.bzl", "strew_binary")

# Strew's Python module as a build for ROCm would be, but with the CPU in the GPU's place. It needs
# --config=cpu. A linker takes a library's object only for a symbol that is still undefined, so the
# definitions here hide those of a build with no GPU.
strew_binary(
    name = "_native.abi3.so",
    testonly = True,
    srcs = [
        "backend.cc",
        "xla_platform.cc",
    ],
    additional_linker_inputs = ["exports.lds"],
    linkopts = ["-Wl,--version-script=$(location exports.lds)"],
    linkshared = True,
    tags = ["manual"],
    deps = [
        "//kernels/gpu",
        "//ops/internal",
        "//python/native:module",
        "@strew_xla//:ffi",
    ],
)
