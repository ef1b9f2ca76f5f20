"""What Strew's libraries depend on: a macro for a WORKSPACE, and an extension for MODULE.bazel."""

load("//third_party/cuda:repository.bzl", "cuda_repository")
load("//third_party/installed:libraries.bzl", "declare_installed")
load("//third_party/rocm:repository.bzl", "rocm_repository")
load("//third_party/sycl:repository.bzl", "sycl_repository")

_TOOLCHAINS = {
    "strew_cuda": cuda_repository,
    "strew_rocm": rocm_repository,
    "strew_sycl": sycl_repository,
}

def _declare_toolchains():
    for name, repository in _TOOLCHAINS.items():
        if not native.existing_rule(name):
            repository(name = name)

# buildifier: disable=unnamed-macro
def strew_deps():
    """Declares those of Strew's repositories that the WORKSPACE has not, and its toolchains."""
    declare_installed(["dlpack", "eigen", "highway"])
    _declare_toolchains()
    native.register_toolchains(*["@{}//:all".format(name) for name in _TOOLCHAINS])

device_toolchains = module_extension(implementation = lambda _ctx: _declare_toolchains())
