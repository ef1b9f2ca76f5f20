"""The rule for one folder of the GPU back end."""

load("//third_party/bazel:cc.bzl", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library")

def kernel_library(name, hdrs, deps, srcs = [], typed_src = None, types = {}, **kwargs):
    """Headers with device code, and the sources that instantiate their kernels.

    Args:
      name: the library's name.
      hdrs: its headers, which are included as strew/<package>/<file>.
      deps: the libraries whose headers these files include.
      srcs: sources that are compiled once.
      typed_src: a source that is compiled for each of `types`, as the target <dtype>_objects.
      types: for each dtype's name, the C++ type that STREW_VALUE_TYPE then stands for.
      **kwargs: passed to the library.
    """
    strew_library(name = name + "_headers", hdrs = hdrs, deps = deps)
    gpu_library(
        name = name,
        srcs = srcs,
        instances = {dtype: (typed_src, "STREW_VALUE_TYPE=" + type) for dtype, type in types.items()},
        deps = [name + "_headers"],
        **kwargs
    )
