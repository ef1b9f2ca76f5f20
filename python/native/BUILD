load("//third_party/bazel:cc.bzl", "strew_binary", "strew_library")

# Wildcard builds leave out the modules, since only ./dev installs the headers that they need.
MANUAL = ["manual"]

strew_library(
    name = "spec",
    hdrs = ["spec.h"],
    deps = ["@strew_dlpack//:dlpack"],
)

strew_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//kernels/types",
        "//ops:c_api_header",
    ],
)

strew_library(
    name = "built_for",
    srcs = ["built_for.cc"],
    hdrs = ["built_for.h"],
    local_defines = select({
        "//third_party/gpu:cuda": ["STREW_FOR_CUDA"],
        "//third_party/gpu:hip": ["STREW_FOR_HIP"],
        "//conditions:default": [],
    }),
    deps = ["@strew_dlpack//:dlpack"],
)

strew_library(
    name = "module",
    srcs = [
        "calls.cc",
        "faults.cc",
        "module.cc",
        "python_arguments.cc",
        "saved_plan.cc",
        "saved_xla_calls.cc",
        "thread_count.cc",
        "xla_handler.cc",
    ],
    hdrs = [
        "calls.h",
        "faults.h",
        "gil.h",
        "huge_pages.h",
        "openmp_team.h",
        "python_arguments.h",
        "saved_plan.h",
        "saved_xla_calls.h",
        "split_words.h",
        "thread_count.h",
        "xla_handler.h",
    ],
    tags = MANUAL,
    visibility = ["//tests/python/fake_rocm:__pkg__"],
    deps = [
        ":arguments",
        ":built_for",
        ":spec",
        "//ops",
        "//ops:c_api",
        "//ops/abi",
        "//ops/runtime:gpu_faults",
        "//python/native/grid_sample",
        "@strew_python//:limited_api",
        "@strew_xla//:ffi",
    ],
    alwayslink = True,
)

# It exports one symbol, so its CUDA runtime cannot meet a framework's.
strew_binary(
    name = "_native.abi3.so",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-s",
    ],
    linkshared = True,
    tags = MANUAL,
    deps = [":module"],
)

# It uses only headers, so `import strew` loads neither the kernels nor the C++ runtime.
strew_binary(
    name = "_abi.abi3.so",
    srcs = ["abi_module.cc"],
    additional_linker_inputs = ["exports.lds"],
    copts = ["-fno-exceptions"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        # auditwheel refuses a module that names no C library.
        "-Wl,--no-as-needed,-lc,--as-needed",
        "-s",
    ],
    linkshared = True,
    tags = MANUAL,
    deps = [
        ":spec",
        "//ops:c_api_header",
        "//ops/abi",
        "//ops/abi:dlpack_dtypes",
        "@strew_python//:limited_api",
    ],
)
