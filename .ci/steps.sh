# shellcheck shell=bash
# Runs steps and counts their results. .ci/run and .ci/release source this from the repository's root.

state=${STREW_STATE:-$PWD/.dev}
work=$(mktemp -d)
trap './dev bazel shutdown 2>/dev/null; rm -r "$work"' EXIT
outputs=$(./dev bazel info output_path) || exit

# Real inputs are kept outside the repository. Tests that need them skip where they are absent.
export STREW_DATA=${STREW_DATA:-$PWD/../shared/data}

# Usage: step NAME COMMAND...
# Logs whether the command passed, and the outcome of each linter that it reports.
step() {
  local start=$SECONDS outcome=passed output
  output=$(mktemp -p "$work")
  "${@:2}" 2>&1 | tee "$output" || outcome=failed
  grep --text -E '^lint (passed|failed|skipped):' "$output" >>"$work/log"
  echo "step $outcome: $1, in $((SECONDS - start)) s" | tee -a "$work/log"
}

# Usage: test_step NAME COMMAND...
# Runs a step and copies its test reports, because the next Bazel configuration would overwrite them.
test_step() {
  mkdir -p "$outputs" "$work/reports/$1"
  rm -rf "${outputs:?}"/*/testlogs
  PYTEST_ADDOPTS=--junitxml=$work/reports/$1/test.xml step "$@"
  (cd "$outputs" && find . -path './*/testlogs/*/test.xml' -exec cp --parents -t "$work/reports/$1" {} +)
}

# Lists the steps with their times, prints the closing line, and fails if anything failed.
summarise() {
  grep '^step ' "$work/log"
  "$state/tools/bin/python" .ci/count_results.py "$work/reports" "$work/log"
}
