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

# Usage: run_suites FOLDER [FLAGS]. It runs them all, even if one fails.
run_suites() {
  local failed=0
  in_shards "$(($(nproc) < 8 ? $(nproc) : 8))" "$1/strew_test" "${@:2}" || failed=1
  # Each shard's threads need cores of their own to contend.
  in_shards "$((($(nproc) + 3) / 4))" "$1/atomics_test" "${@:2}" || failed=1
  "$1/reproducible_test" --gtest_brief=1 "${@:2}" || failed=1
  return $failed
}

# Usage: test_older [FLAGS]. Runs the suites of each architecture that the kit has.
test_older() {
  local archive code failed=0
  for archive in "$kit"/compute_*.tar.gz; do
    [[ -f $archive ]] || { echo "run: make this kit with ./dev gpu-kit --older" >&2 && return 2; }
    code=$(basename "$archive" .tar.gz)
    mkdir -p "$kit/$code"
    tar -C "$kit/$code" -xzf "$archive"
    # A filter that matched no test would pass, so the test's own line is required too.
    if STREW_EXPECTED_CODE=$code "$kit/$code/strew_test" --gtest_filter='CudaCode.*' |
      tee "$kit/$code/log" && grep -q "runs $code code" "$kit/$code/log" &&
      run_suites "$kit/$code" "$@"; then
      echo "$code passed"
    else
      echo "$code failed"
      failed=1
    fi
  done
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
    left_out+=':*Scale.*:*/Demo.*:*.OneBinCounts*:*/ManyBatches.*'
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
    run_suites "$kit/bin" "$@"
    "$kit/bin/gpu_kernel"
    "$kit/bin/reproducible_splat"
    ;;
  test-older) test_older "$@" ;;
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
  test-older [FLAGS]       the C++ suite on the code of older cards, from `./dev gpu-kit --older`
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
