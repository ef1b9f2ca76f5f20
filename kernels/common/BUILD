load("//third_party/bazel:cc.bzl", "strew_library")

package(default_visibility = [
    "//:above_kernels",
    "//kernels:__subpackages__",
])

strew_library(
    name = "common",
    hdrs = glob(
        ["*.h"],
        exclude = ["*jobs.h"],
    ),
    deps = ["//atomics"],
)

# Apart, because a device compiler runs again when any header that it could see changes.
strew_library(
    name = "jobs",
    hdrs = glob(["*jobs.h"]),
    deps = [
        ":common",
        "//atomics",
    ],
)
