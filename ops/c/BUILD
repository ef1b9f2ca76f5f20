load("//third_party/bazel:cc.bzl", "strew_library")

strew_library(
    name = "c",
    srcs = [
        "arguments.cc",
        "c_api.cc",
    ],
    hdrs = ["arguments.h"],
    implementation_deps = [
        "//kernels/gpu",
        "//ops",
        "//ops/abi:dlpack_dtypes",
        "//ops/runtime",
    ],
    visibility = ["//ops:__pkg__"],
    deps = [
        "//ops:c_api_header",
        "//ops:headers",
        "//ops/internal",
    ],
    alwayslink = True,
)

exports_files(
    ["exports.lds"],
    visibility = ["//ops:__pkg__"],
)
