#!/usr/bin/env bash
# The shared library exports the header's functions and nothing else, and a C program can use it.
set -euo pipefail
library=$1 header=$2 program=$3

diff <(nm --dynamic --defined-only --format=just-symbols "$library" | sort) \
  <(grep -oE '\bstrew_[a-z_]+\(' "$header" | tr -d '(' | sort)
"$program"
