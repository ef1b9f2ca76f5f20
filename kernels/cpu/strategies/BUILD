load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "strategies",
    srcs = [
        "by_element.cc",
        "counting.cc",
        "direct.cc",
        "eviction_log.cc",
        "finished_segments.cc",
        "fused_segments.cc",
        "fused_terms.cc",
        "grouping.cc",
        "index_check.cc",
        "interleaved.cc",
        "long_segments.cc",
        "partitioned.cc",
        "privatized.cc",
        "segmented.cc",
    ],
    hdrs = [
        "eviction_log.h",
        "fused_segments.h",
        "fused_terms.h",
        "grouping.h",
        "index_check.h",
        "long_segments.h",
        "message_rows.h",
        "sorted_updates.h",
        "strategies.h",
    ],
    implementation_deps = [
        "//atomics",
        "//kernels/cpu/sort",
    ],
    visibility = [
        "//kernels/cpu:__pkg__",
        "//kernels/cpu/dispatch:__pkg__",
    ],
    deps = [
        "//kernels/common",
        "//kernels/cpu/primitives",
        "//kernels/cpu/simd",
        "//kernels/types",
    ],
)
