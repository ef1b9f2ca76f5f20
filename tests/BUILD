load("//third_party/bazel:cc.bzl", "strew_test")

_THREADED = [
    "//tests/fused:threaded",
    "//tests/runtime:threaded",
    "//tests/scatter:threaded",
]

# One program, so that the kernels are linked, and carried to a GPU machine, once.
strew_test(
    name = "strew_test",
    size = "large",
    shard_count = 4,
    visibility = ["//tests/simulated:__pkg__"],
    deps = _THREADED + [
        "//tests/arguments",
        "//tests/c_api",
        "//tests/dispatch",
        "//tests/exact",
        "//tests/exact:digests",
        "//tests/examples",
        "//tests/fused",
        "//tests/histogram",
        "//tests/runtime",
        "//tests/runtime:devices",
        "//tests/scatter",
    ],
)

strew_test(
    name = "heap_test",
    size = "medium",
    deps = ["//tests/runtime:heap"],
)

strew_test(
    name = "huge_test",
    size = "large",
    tags = ["manual"],
    deps = ["//tests/scatter:huge"],
)

# The parts of strew_test in which threads meet, for ThreadSanitizer.
strew_test(
    name = "threads_test",
    size = "large",
    shard_count = 2,
    tags = ["manual"],
    deps = _THREADED,
)

# The one part of strew_test that is also built for aarch64.
strew_test(
    name = "exact_digests_test",
    size = "large",
    tags = ["manual"],
    deps = ["//tests/exact:digests"],
)
