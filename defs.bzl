"""Rules for your own kernels, on the compilers that Strew has found."""

load("//third_party/gpu:rules.bzl", _gpu_library = "gpu_library", _if_gpu = "if_gpu")
load("//third_party/sycl:rules.bzl", _if_sycl = "if_sycl", _sycl_library = "sycl_library")

gpu_library = _gpu_library
if_gpu = _if_gpu
if_sycl = _if_sycl
sycl_library = _sycl_library
