"""The fuzzers need libFuzzer, which `--config=asan` has. `./dev fuzz` builds and runs them."""

load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

package(default_testonly = True)

strew_library(
    name = "cases",
    srcs = [
        "call.cc",
        "gradient_cases.cc",
        "histogram_cases.cc",
        "scatter_cases.cc",
    ],
    hdrs = glob(["*.h"]),
    tags = ["manual"],
    deps = [
        "//ops:c_api",
        "//tests/support",
    ],
)

[
    strew_binary(
        name = name,
        srcs = [name + ".cc"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = [library],
    )
    for name, library in {
        "c_api": ":cases",
        "edge_list": "//examples/demo:library",
    }.items()
]
