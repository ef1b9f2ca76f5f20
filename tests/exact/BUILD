load("//tests:rules.bzl", "test_library")

test_library(
    name = "exact",
    srcs = [
        "cases_test.cc",
        "partial_sums_test.cc",
        "properties_test.cc",
    ],
)

# Apart, because it is also built for aarch64.
test_library(
    name = "digests",
    srcs = ["digests_test.cc"],
)
