load("//tests:rules.bzl", "test_library")

test_library(
    name = "fused",
    srcs = ["message_gradients_test.cc"],
)

# Apart, because ThreadSanitizer runs these too.
test_library(
    name = "threaded",
    srcs = [
        "bags_test.cc",
        "gradients_test.cc",
        "properties_test.cc",
        "scale_test.cc",
    ],
)
