"""What Strew's libraries depend on, for a WORKSPACE and for MODULE.bazel."""

load("//third_party/cuda:repository.bzl", "cuda_repository")
load("//third_party/dlpack:repository.bzl", "dlpack_repository")
load("//third_party/eigen:repository.bzl", "eigen_repository")
load("//third_party/highway:repository.bzl", "highway_repository")
load("//third_party/rocm:repository.bzl", "rocm_repository")
load("//third_party/sycl:repository.bzl", "sycl_repository")

_TOOLCHAINS = {
    "strew_cuda": cuda_repository,
    "strew_rocm": rocm_repository,
    "strew_sycl": sycl_repository,
}

_REPOSITORIES = _TOOLCHAINS | {
    "strew_dlpack": dlpack_repository,
    "strew_eigen": eigen_repository,
    "strew_highway": highway_repository,
}

# buildifier: disable=unnamed-macro
def strew_deps():
    """Declares those of Strew's repositories that the WORKSPACE has not, and its toolchains."""
    for name, repository in _REPOSITORIES.items():
        if not native.existing_rule(name):
            repository(name = name)
    native.register_toolchains(*["@{}//:all".format(name) for name in _TOOLCHAINS])

def _repositories_impl(_ctx):
    for name, repository in _REPOSITORIES.items():
        repository(name = name)

repositories = module_extension(implementation = _repositories_impl)
