workspace(name = "strew")

load("//:deps.bzl", "strew_deps")
load("//third_party/bazel:native_rules.bzl", "offline_rule_sets")
load("//third_party/googletest:repository.bzl", "googletest_repository")
load("//third_party/python:repository.bzl", "python_repository")
load("//third_party/xla:repository.bzl", "xla_repository")

offline_rule_sets()

strew_deps()

googletest_repository(name = "strew_googletest")

python_repository(name = "strew_python")

xla_repository(name = "strew_xla")
