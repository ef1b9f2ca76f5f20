load("//third_party/bazel:cc.bzl", "link_only", "strew_library", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

package(default_testonly = True)

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//bench/support:gpu_runtime",
        "//tests/support:reference",
        "@strew_googletest//:gtest",
    ],
)

strew_library(
    name = "c_calls",
    srcs = ["c_calls.c"],
    copts = [
        "-std=c11",
        "-pedantic",
    ],
    deps = [":headers"],
)

gpu_library(
    name = "gpu_targets",
    srcs = [
        "block_accumulator_test.cu",
        "exact_accumulator_gpu_test.cu",
        "gpu_targets.cu",
    ] + select({
        "//third_party/gpu:simulated": [],
        "//conditions:default": ["gpu_vendor_targets.cu"],
    }),
    deps = [":headers"],
    alwayslink = True,
)

sycl_library(
    name = "sycl_targets",
    srcs = glob(["*.sycl.cc"]),
    deps = [":headers"],
)

link_only(
    name = "device_targets",
    deps = if_gpu([":gpu_targets"]) + if_sycl([":sycl_targets"]),
)

# It needs nothing of the ops, so it is quick to build for a sanitizer or another processor.
strew_test(
    name = "atomics_test",
    size = "large",
    srcs = glob(
        ["*.cc"],
        exclude = ["*.sycl.cc"],
    ),
    copts = [
        "-fopenmp",
        # As in a user's build.
        "-O2",
        "-ffp-contract=fast",
    ],
    linkopts = ["-fopenmp"],
    # Its threads must have the cores to themselves, or they would take turns and not contend.
    tags = ["exclusive"],
    deps = [
        ":c_calls",
        ":device_targets",
        ":headers",
        "@strew_eigen//:eigen",
    ],
)
