load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "common",
    hdrs = [
        "arena.h",
        "backend.h",
        "device_flag.h",
        "even_bins.h",
        "evicted_sums.h",
        "fault.h",
        "fault_record.h",
        "float_mode.h",
        "integers.h",
        "long_sums.h",
        "modes.h",
        "orders.h",
        "problem.h",
        "reductions.h",
        "rows.h",
        "selection.h",
        "slot_maps.h",
        "sources.h",
        "strided_copy.h",
    ],
    visibility = [
        "//bench/refit:__pkg__",
        "//kernels:__subpackages__",
        "//ops:__subpackages__",
        "//tests/dispatch:__pkg__",
        "//tests/gpu_host:__pkg__",
        "//tests/support:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common/exact",
        "//kernels/types",
    ],
)
