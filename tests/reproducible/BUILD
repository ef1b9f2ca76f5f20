load("//third_party/bazel:cc.bzl", "link_only", "strew_library", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

package(default_testonly = True)

strew_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = [
        "//atomics",
        "//bench/reproducible:platforms",
        "//tests/support:reference",
        "@strew_googletest//:gtest",
    ],
)

gpu_library(
    name = "gpu_tests",
    srcs = glob(["*.cu"]),
    deps = [":headers"],
    alwayslink = True,
)

sycl_library(
    name = "sycl_tests",
    srcs = glob(["*.sycl.cc"]),
    deps = [":headers"],
)

link_only(
    name = "device_tests",
    deps = if_gpu([":gpu_tests"]) + if_sycl([":sycl_tests"]),
)

# It links no Strew library, which shows that these headers need none.
strew_test(
    name = "reproducible_test",
    size = "medium",
    srcs = glob(
        ["*.cc"],
        exclude = ["*.sycl.cc"],
    ),
    deps = [
        ":device_tests",
        ":headers",
    ],
)
