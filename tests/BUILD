load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//third_party/bazel:cc.bzl", "link_only", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library", "if_gpu")
load("//third_party/sycl:rules.bzl", "if_sycl", "sycl_library")

gpu_library(
    name = "gpu_tests",
    testonly = True,
    srcs = glob(["*.cu"]),
    deps = ["//tests/support"],
    alwayslink = True,
)

sycl_library(
    name = "sycl_tests",
    testonly = True,
    srcs = glob(["*.sycl.cc"]),
    deps = [
        "//kernels/sycl",
        "//tests/support",
    ],
)

link_only(
    name = "device_tests",
    testonly = True,
    deps = if_gpu([":gpu_tests"]) + if_sycl([":sycl_tests"]),
)

# One program, so that the kernels are linked, and carried to a GPU machine, once.
strew_test(
    name = "strew_test",
    size = "large",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*.sycl.cc",
            "heap_test.cc",
            "huge_test.cc",
        ],
    ),
    shard_count = 4,
    deps = [
        ":device_tests",
        "//atomics",
        "//examples/demo:library",
        "//ops:c_api",
        "//tests/support",
        "@strew_eigen//:eigen",
    ],
)

strew_test(
    name = "heap_test",
    size = "medium",
    srcs = ["heap_test.cc"],
    deps = ["//tests/support"],
)

strew_test(
    name = "huge_test",
    size = "large",
    srcs = ["huge_test.cc"],
    tags = ["manual"],
    deps = ["//tests/support"],
)

# The parts of strew_test in which threads meet, for ThreadSanitizer.
strew_test(
    name = "threads_test",
    size = "large",
    srcs = [
        "concurrency_test.cc",
        "family_scale_test.cc",
        "family_test.cc",
    ],
    shard_count = 2,
    tags = ["manual"],
    deps = [
        "//tests/support",
        "@strew_eigen//:eigen",
    ],
)

# The one part of strew_test that is also built for aarch64.
strew_test(
    name = "exact_digests_test",
    size = "large",
    srcs = ["exact_digests_test.cc"],
    tags = ["manual"],
    deps = ["//tests/support"],
)

sh_test(
    name = "shared_library_test",
    size = "small",
    srcs = ["shared_library_test.sh"],
    args = [
        "$(location //ops:libstrew.so)",
        "$(location //ops:c_api.h)",
        "$(location //examples/c_api)",
    ],
    data = [
        "//examples/c_api",
        "//ops:c_api.h",
        "//ops:libstrew.so",
    ],
)
