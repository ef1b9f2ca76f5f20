workspace(name = "strew")

load("//third_party/bazel:native_rules.bzl", "offline_rule_sets")
load("//third_party/cuda:repository.bzl", "cuda_repository")
load("//third_party/dlpack:repository.bzl", "dlpack_repository")
load("//third_party/eigen:repository.bzl", "eigen_repository")
load("//third_party/googletest:repository.bzl", "googletest_repository")
load("//third_party/highway:repository.bzl", "highway_repository")
load("//third_party/rocm:repository.bzl", "rocm_repository")
load("//third_party/sycl:repository.bzl", "sycl_repository")

offline_rule_sets()

cuda_repository(name = "strew_cuda")

rocm_repository(name = "strew_rocm")

sycl_repository(name = "strew_sycl")

dlpack_repository(name = "dlpack")

eigen_repository(name = "eigen")

googletest_repository(name = "googletest")

highway_repository(name = "highway")
