"""The rule for the tests of one subject."""

load("//third_party/bazel:cc.bzl", "strew_library")

def test_library(name, deps = [], **kwargs):
    """Tests that //tests:strew_test links with those of the other subjects."""
    strew_library(
        name = name,
        testonly = True,
        # Tests are mostly assertion macros, which take long to optimise and gain nothing from it.
        copts = ["-O1"],
        visibility = ["//tests:__pkg__"],
        deps = deps + ["//tests/support"],
        alwayslink = True,
        **kwargs
    )
