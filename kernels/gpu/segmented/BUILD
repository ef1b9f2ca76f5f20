load("//kernels/gpu:rules.bzl", "kernel_library")
load("//kernels/types:value_types.bzl", "VALUE_TYPES")

kernel_library(
    name = "segmented",
    srcs = [
        "dotted_rows.cu",
        "tiles.cu",
    ],
    hdrs = [
        "atomic_sink.h",
        "carries.h",
        "dotted_rows.h",
        "epilogue_sink.h",
        "folded_piece.h",
        "gated_rows.h",
        "launch.h",
        "row_piece.h",
        "row_sources.h",
        "segmented.h",
        "summary_sink.h",
        "tile_walk.h",
        "tiles.h",
        "written_slots.h",
    ],
    typed_src = "scatter.cu",
    types = VALUE_TYPES,
    visibility = [
        "//kernels/gpu:__pkg__",
        "//kernels/gpu/exact:__pkg__",
        "//kernels/gpu/owned:__pkg__",
    ],
    deps = [
        "//atomics",
        "//kernels/common",
        "//kernels/gpu/plans",
        "//kernels/gpu/primitives",
        "//kernels/gpu/runtime",
        "//kernels/gpu/sort",
        "//kernels/types",
    ],
)
