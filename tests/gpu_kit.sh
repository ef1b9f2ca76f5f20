#!/usr/bin/env bash
# The entry point of the folder that `./dev gpu-kit` makes.
set -euo pipefail

kit=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export LD_LIBRARY_PATH=$kit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export STREW_REQUIRE_GPU=1

# Usage: in_shards COUNT COMMAND... Runs the suite as COUNT processes at once.
in_shards() {
  local shard pid pids=() failed=0
  for ((shard = 0; shard < $1; shard++)); do
    GTEST_TOTAL_SHARDS=$1 GTEST_SHARD_INDEX=$shard "${@:2}" --gtest_brief=1 &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do wait "$pid" || failed=1; done
  return $failed
}

# Usage: sanitize TOOL [FLAGS]
sanitize() {
  # One test makes a failing CUDA call on purpose, which the sanitizer would count.
  local program chosen='gpu*:*/gpu*' left_out='*AnErrorThatTheCaller*'
  # With shards, each launch waits for its turn on the GPU. Only racecheck is slower than that.
  local shards=1
  if [[ $1 == racecheck ]]; then
    shards=$(nproc)
    # It takes seconds for each test, so it gets one dtype, and none of the largest inputs.
    chosen='*/gpu_f32*:*/gpu:All/Cases.*/gpu*:All/Counting.*/gpu*:gpu_shared/Conformance.*/f32'
    chosen+=':gpu/BlockAcc*'
    left_out+=':*Scale.*:*/Demo.*:*.OneBinCounts*'
    # It loses track of kernels that several threads launch at once, and stalls.
    left_out+=':*/Concurrency.*:*/GpuStreams.*:*ThreadsShare*'
    # It takes atomic stores for races, cuda::atomic_ref's too.
    left_out+=':*.StoresAreWhole*'
  fi
  for program in strew_test atomics_test reproducible_test; do
    # A shard may be empty. A missing GPU still fails the tests.
    in_shards "$shards" compute-sanitizer --error-exitcode 1 --require-cuda-init no --tool "$1" \
      "$kit/bin/$program" --gtest_filter="$chosen:-$left_out" "${@:2}"
  done
}

# Runs python3 with the kit's wheel, and whichever frameworks it has.
with_wheel() {
  python3 -m zipfile --extract "$kit"/*.whl "$kit/site"
  PYTHONPATH=$kit/site python3 "$@"
}

command=${1:-}
shift || true
case $command in
  test)
    in_shards "$(($(nproc) < 8 ? $(nproc) : 8))" "$kit/bin/strew_test" "$@"
    # Each shard's threads need cores of their own to contend.
    in_shards "$((($(nproc) + 3) / 4))" "$kit/bin/atomics_test" "$@"
    "$kit/bin/reproducible_test" --gtest_brief=1 "$@"
    "$kit/bin/gpu_kernel"
    "$kit/bin/reproducible_splat"
    ;;
  test-huge) "$kit/bin/huge_test" "$@" ;;
  sanitize) sanitize "${1:-memcheck}" "${@:2}" ;;
  bench | bench-atomics | bench-reproducible | demo) "$kit/bin/$command" "$@" ;;
  test-python) with_wheel -m pytest --quiet --numprocesses=8 "$kit/tests/python" "$@" ;;
  bench-python) with_wheel "$kit/bench/python/main.py" "${1:-bench.json}" ;;
  bench-sweep) with_wheel "$kit/bench/python/sweep.py" "${1:-bench.json}" ;;
  bench-jobs) with_wheel "$kit/bench/python/jobs.py" "$@" ;;
  bench-training) with_wheel "$kit/bench/python/training.py" "$@" ;;
  bench-triton) with_wheel "$kit/bench/python/triton_sums.py" ;;
  bench-images) with_wheel "$kit/bench/python/images.py" ;;
  *)
    cat >&2 <<'END'
usage: run COMMAND [ARGUMENTS]

  test [FLAGS]             the C++ suite; a missing GPU is a failure
  test-python [FLAGS]      the Python suite; it needs pytest, pytest-xdist and hypothesis
  test-huge [FLAGS]        the tests of sizes past 2^31, which need 12 GiB
  sanitize [TOOL] [FLAGS]  the GPU tests under compute-sanitizer (default: memcheck)
  bench [FLAGS]            the benchmark
  bench-atomics [FLAGS]    the benchmark of the atomics
  bench-reproducible [FLAGS]  a splat and a hash grid, with float atomics and reproducible sums
  bench-triton             the same in Triton
  bench-python [REPORT]    the workloads in the benchmark's report from Python, beside the peers
  bench-sweep [REPORT]     the shapes of `bench --sweep` on which PyTorch is faster
  bench-jobs [FLAGS]       users' whole jobs from PyTorch, beside the best peer
  bench-training [FLAGS]   training steps of whole models, with and without Strew
  bench-images             the image ops that only enable() makes deterministic
  demo [EDGE_LIST]         the demo
END
    exit 2
    ;;
esac
