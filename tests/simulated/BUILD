load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//third_party/bazel:cc.bzl", "strew_library", "strew_test")
load("//third_party/gpu:rules.bzl", "gpu_library")

_ONLY_WHEN_CHOSEN = select({
    "//third_party/gpu:simulated": [],
    "//conditions:default": ["//third_party/bazel:never"],
})

cc_library(
    name = "cuda_header",
    hdrs = ["include/cuda_runtime.h"],
    includes = ["include"],
)

# Nearly all of a simulation's time goes to switching threads, so that is not sanitized.
strew_library(
    name = "scheduler",
    srcs = [
        "card.cc",
        "scheduler.cc",
    ],
    hdrs = [
        "card.h",
        "scheduler.h",
    ],
    copts = ["-fno-sanitize=all"],
    implementation_deps = ["@strew_boost_context//:context"],
    target_compatible_with = _ONLY_WHEN_CHOSEN,
)

# The library includes atomics.h and vendor.h, and they include its headers in turn.
strew_library(
    name = "runtime",
    srcs = [
        "launch_log.cc",
        "runtime.cc",
    ],
    hdrs = [
        "atomics.h",
        "launch_log.h",
        "vendor.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//third_party/gpu:__pkg__"],
    deps = [
        ":cuda_header",
        ":scheduler",
    ],
)

gpu_library(
    name = "planted_faults",
    testonly = True,
    srcs = ["simulator_test.cu"],
    target_compatible_with = _ONLY_WHEN_CHOSEN,
    deps = [
        "//bench/reproducible:platforms",
        "@strew_googletest//:gtest",
    ],
    alwayslink = True,
)

strew_test(
    name = "simulator_test",
    size = "small",
    deps = [":planted_faults"],
)

# These need more memory than the card has, or a clock.
_IMPOSSIBLE = [
    "*.RowsMoreThan2To31ElementsApart/*",
    "*/Demo.*",
]

# The other dtypes have one of each width.
_OTHER_DTYPES = [
    "*_f16*",
    "*_f8e5m2*",
    "*fnuz*",
]

# Their inputs are sized to fill a real card.
_LONG = [
    "*.EachHardshipAlone/*",
    "*.ManyRowsOfOddWidths/*",
    "*.MillionsOfTermsInOneSlot/*",
    "*.OneBinCountsPastTheReachOfF32/*",
    "*.PositionsAmongManyUpdates/*",
    "*.ScalarsIntoManySlots/*",
    "*.ShareAPlanAndThePool/*",
    "*/Concurrency.*",
    "*/LongFusedSums.*",
    "*/LongSums.*",
]

[
    sh_test(
        name = name,
        size = "enormous",
        srcs = ["reach_every_kernel.sh"],
        args = [
            "$(rootpath //tests:strew_test)",
            "'--gtest_filter=*/gpu*-{}'".format(":".join(_IMPOSSIBLE + left_out)),
        ],
        data = ["//tests:strew_test"],
        tags = ["manual"],
        target_compatible_with = _ONLY_WHEN_CHOSEN,
    )
    for name, left_out in {
        "ops_test": [],
        "quick_ops_test": _OTHER_DTYPES + _LONG,
    }.items()
]
