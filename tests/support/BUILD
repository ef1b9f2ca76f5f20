load("//third_party/bazel:cc.bzl", "strew_library")

package(default_visibility = ["//tests:__subpackages__"])

# These know nothing of Strew.
_REFERENCE = [
    "big_sum",
    "hard_terms",
    "number_format",
]

strew_library(
    name = "reference",
    testonly = True,
    srcs = [name + ".cc" for name in _REFERENCE],
    hdrs = [name + ".h" for name in _REFERENCE] + ["random.h"],
)

strew_library(
    name = "support",
    testonly = True,
    srcs = glob(
        ["*.cc"],
        exclude = [name + ".cc" for name in _REFERENCE],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [name + ".h" for name in _REFERENCE] + ["random.h"],
    ),
    deps = [
        ":reference",
        "//bench/support",
        "//kernels/common",
        "//kernels/cpu/simd:targets",
        "//ops",
        "//ops/internal",
        "@strew_googletest//:gtest",
    ],
)
