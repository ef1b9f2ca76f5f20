"""The rule for one folder of the GPU back end."""

load("//third_party/bazel:cc.bzl", "CXXOPTS", "strew_library")
load("//third_party/gpu:rules.bzl", "gpu_library")

# Parsing is nearly half the cost of one dtype's kernels, so several dtypes share a compilation. f64
# stands alone, because beside other floats it lengthens the code of their minima and maxima.
_GROUPS = {"bf16": "common", "f16": "common", "f32": "common", "f64": "f64", "i32": "common"}

def _instances(source, types):
    calls = {}
    for dtype, type in types.items():
        calls.setdefault(_GROUPS.get(dtype, "rare"), []).append("X({})".format(type))
    return {group: (source, "STREW_VALUE_TYPES(X)=" + " ".join(x)) for group, x in calls.items()}

def kernel_library(name, hdrs, deps, srcs = [], typed_src = None, types = {}, **kwargs):
    """Headers with device code, and the sources that instantiate their kernels.

    Args:
      name: the library's name.
      hdrs: its headers, which are included as strew/<package>/<file>.
      deps: the libraries whose headers these files include.
      srcs: sources that are compiled once.
      typed_src: a source that is compiled for `types`, as the targets <group>_objects.
      types: for each dtype's name, its C++ type. STREW_VALUE_TYPES(X) expands to X(type) for each.
      **kwargs: passed to the library.
    """
    strew_library(name = name + "_headers", hdrs = hdrs, deps = deps)
    gpu_library(
        name = name,
        srcs = srcs,
        cxxopts = CXXOPTS,
        instances = _instances(typed_src, types),
        deps = [name + "_headers"],
        **kwargs
    )
