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

# CI runs most suites in f32 alone, and a few of small inputs in every dtype.
_FOR_CI = [
    "*/gpu",
    "*/gpu_automatic",
    "*/gpu_f32*",
    "*/Cases.*/gpu*",
    "*/Epilogue.*/gpu*",
    "*/NarrowScatter.*/gpu*",
    "*/Scattering.*/gpu*",
    # Only narrow floats reach the kernels of long carries and of touched slots.
    "*/ScatterScale.*/gpu_bf16_segmented",
    "*/SparseScatter.*/gpu*",
]

# Their inputs are sized to fill a real card.
_LONG = [
    "*.EachHardshipAlone/*",
    "*.ManyRowsOfOddWidths/*",
    "*.MillionsOfTermsInOneSlot/*",
    "*.MillionsOfTermsKeepTheirPrecision/*",
    "*.PositionsAmongManyUpdates/*",
    "*.ScalarsIntoManySlots/*",
    "*.ShareAPlanAndThePool/*",
    "*/Concurrency.*",
    "*/LongFusedSums.*",
    "*/LongSums.*",
    "*/SameBits.*x24",
    "*/ScatterScale.*_direct",
]

[
    sh_test(
        name = name,
        size = "enormous",
        srcs = ["reach_every_kernel.sh"],
        args = [
            "$(rootpath //tests:strew_test)",
            "'--gtest_filter={}-{}'".format(
                ":".join(chosen),
                ":".join(_IMPOSSIBLE + left_out),
            ),
        ],
        data = ["//tests:strew_test"],
        tags = ["manual"],
        target_compatible_with = _ONLY_WHEN_CHOSEN,
    )
    for name, chosen, left_out in [
        (
            "ops_test",
            ["*/gpu*"],
            [],
        ),
        ("quick_ops_test", _FOR_CI, _LONG),
    ]
]
