#!/usr/bin/env bash
# Usage: reach_every_kernel.sh PROGRAM [FLAGS]
# Runs the tests, and then fails unless each of the library's kernels has had work to do.
set -euo pipefail

export STREW_SIMULATED_LOG=$TEST_TMPDIR/launches
"$@"

# Prints the offset and the name of each instance. A kernel's first parameter is its predicate.
kernels() {
  local gpu=strew::detail::gpu::
  # The loop removes template arguments, which may name other kernels.
  nm --demangle --defined-only "$1" | grep -F LaunchPredicate |
    sed -En -e ':again; s/<[^<>]*>//; t again' -e 's/\(anonymous namespace\):://g' \
      -e "s/^0*(\w+) [tTW] (void )?$gpu(\w+)\(${gpu}LaunchPredicate[^()]*\)$/\1 \3/p"
}

kernels "$1" | awk '
  NR == FNR { is_logged[$1] = 1; next }
  { instances++; launched[$2] += ($1 in is_logged) }
  END {
    for (name in launched) {
      kernels++
      ran += launched[name]
      if (launched[name] == 0) { print "No test gave work to the kernel " name "."; missed++ }
    }
    print kernels - missed " of " kernels " kernels ran, in " ran " of " instances " instances."
    exit missed > 0 || kernels == 0
  }' "$STREW_SIMULATED_LOG" -
