workspace(name = "strew")

load("//:deps.bzl", "strew_deps")
load("//third_party/bazel:native_rules.bzl", "offline_rule_sets")
load("//third_party/cli11:repository.bzl", "cli11_repository")
load("//third_party/googletest:repository.bzl", "googletest_repository")
load("//third_party/nlohmann_json:repository.bzl", "nlohmann_json_repository")
load("//third_party/python:repository.bzl", "python_repository")
load("//third_party/xla:repository.bzl", "xla_repository")

offline_rule_sets()

strew_deps()

# Only the tests, the benchmarks and the Python module need these, so deps.bzl leaves them out.
cli11_repository(name = "strew_cli11")

googletest_repository(name = "strew_googletest")

nlohmann_json_repository(name = "strew_nlohmann_json")

python_repository(name = "strew_python")

xla_repository(name = "strew_xla")
