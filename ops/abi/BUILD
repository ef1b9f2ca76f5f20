load("//third_party/bazel:cc.bzl", "strew_library")

# Facts that the ops and the Python package must agree on. They are headers of constants, so that
# Python can read them without loading the kernels.
package(default_visibility = [
    "//ops:__subpackages__",
    "//python/native:__pkg__",
])

strew_library(
    name = "abi",
    hdrs = [
        "plan_layout.h",
        "widening.h",
    ],
    deps = [
        "//kernels/common",
        "//kernels/types",
    ],
)

strew_library(
    name = "dlpack_dtypes",
    hdrs = ["dlpack_dtypes.h"],
    deps = [
        "//kernels/types",
        "@strew_dlpack//:dlpack",
    ],
)
