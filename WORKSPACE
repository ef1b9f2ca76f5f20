# For a build with --noenable_bzlmod --enable_workspace. It takes the libraries from STREW_PREFIX.
workspace(name = "strew")

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")

http_archive(
    name = "rules_cc",
    integrity = "sha256-uLkYqF+RRMAfbP4PReTyg4x0E5Yaj/I7wMbN+LsHo7Y=",
    strip_prefix = "rules_cc-0.1.5",
    url = "https://github.com/bazelbuild/rules_cc/releases/download/0.1.5/rules_cc-0.1.5.tar.gz",
)

http_archive(
    name = "rules_shell",
    integrity = "sha256-5rh8ib0LJwOeOvLF2gEUdFLyQPddUF9baICHTzEDYwc=",
    strip_prefix = "rules_shell-0.6.1",
    url = "https://github.com/bazelbuild/rules_shell/releases/download/v0.6.1/rules_shell-v0.6.1.tar.gz",
)

load("@rules_shell//shell:repositories.bzl", "rules_shell_toolchains")

rules_shell_toolchains()

load("//:deps.bzl", "strew_deps")

strew_deps()

load("//third_party/installed:libraries.bzl", "declare_installed")

declare_installed()
