load("//kernels/gpu:rules.bzl", "kernel_library")

kernel_library(
    name = "tables",
    hdrs = [
        "grid_updates.h",
        "guide_tables.h",
        "indexed_updates.h",
        "row_shares.h",
        "sample_updates.h",
        "shared_cells.h",
        "shared_tables.h",
        "stretches.h",
        "updates.h",
    ],
    visibility = [
        "//kernels/gpu/atomic:__pkg__",
        "//kernels/gpu/exact:__pkg__",
        "//kernels/gpu/owned:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/atomic/plans",
        "//kernels/gpu/plans",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
    ],
)
