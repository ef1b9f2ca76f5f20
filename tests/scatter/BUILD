load("//tests:rules.bzl", "test_library")

test_library(
    name = "scatter",
    srcs = [
        "byte_index_test.cc",
        "cases_test.cc",
        "coordinates_test.cc",
        "epilogue_test.cc",
        "fetch_test.cc",
        "index_test.cc",
        "integer_values_test.cc",
        "layout_test.cc",
        "long_sums_test.cc",
        "many_batches_test.cc",
        "scale_test.cc",
        "values_test.cc",
    ],
)

# Apart, because ThreadSanitizer runs these too.
test_library(
    name = "threaded",
    srcs = [
        "batched_index_test.cc",
        "properties_test.cc",
        "reductions_scale_test.cc",
        "unique_test.cc",
    ],
)

test_library(
    name = "huge",
    srcs = ["huge_test.cc"],
)
