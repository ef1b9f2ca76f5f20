#!/usr/bin/env bash
# The shared library exports the C and C++ API and nothing else, and a C program can use it.
set -euo pipefail
library=$1 header=$2 program=$3

symbols=$(nm --dynamic --defined-only --demangle --format=just-symbols "$library")
diff <(grep -vE '^([a-z ]+ for )?strew::[^d]' <<<"$symbols" | sort) \
  <(grep -oE '\bstrew_[a-z_]+\(' "$header" | tr -d '(' | sort)
grep -q '^strew::scatter(' <<<"$symbols"
"$program"
