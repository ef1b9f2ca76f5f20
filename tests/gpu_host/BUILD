load("//third_party/bazel:cc.bzl", "strew_library", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library")

package(default_testonly = True)

strew_library(
    name = "headers",
    hdrs = ["fake_runtime.h"],
)

strew_library(
    name = "seeded_calls",
    srcs = ["seeded_calls.cc"],
    hdrs = ["seeded_calls.h"],
    deps = ["//tests/support"],
)

gpu_library(
    name = "tests",
    testonly = True,
    srcs = glob(["*.cu"]),
    deps = [
        ":headers",
        ":seeded_calls",
        "//kernels/common",
        "//kernels/gpu/runtime",
        "//ops:c_api",
        "//ops/runtime:gpu_faults",
        "//tests/support",
    ],
    alwayslink = True,
)

strew_test(
    name = "gpu_host_test",
    size = "small",
    data = [
        "choices_cuda.txt",
        "choices_hip.txt",
    ],
    # The vendor's sort may launch past the fake, and must reach no real GPU with made-up addresses.
    env = {
        "CUDA_VISIBLE_DEVICES": "-1",
        "HIP_VISIBLE_DEVICES": "-1",
    },
    # The fake's functions come first, and so hide those of CUDA's static runtime.
    linkopts = ["-Wl,--allow-multiple-definition"],
    deps = [":tests"],
)
