load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tests:rules.bzl", "test_library")

test_library(
    name = "c_api",
    srcs = ["c_api_test.cc"],
    deps = ["//ops:c_api"],
)

sh_test(
    name = "shared_library_test",
    size = "small",
    srcs = ["shared_library_test.sh"],
    args = [
        "$(location //ops:libstrew.so)",
        "$(location //ops:c_api.h)",
        "$(location //examples/c_api)",
    ],
    data = [
        "//examples/c_api",
        "//ops:c_api.h",
        "//ops:libstrew.so",
    ],
)
