#!/usr/bin/env bash
# Packs the headers, the shared library and the CMake package. `./dev archive` calls this.
# Usage: archive.sh LIBRARY DEPENDENCY_PREFIX FOLDER
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
library=$1 prefix=$2 folder=$3
version=$(sed -n 's/^    version = "\(.*\)",$/\1/p' "$root/MODULE.bazel")
name=strew-$version-linux-$(uname -m)

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
tree=$work/$name
mkdir -p "$tree"/{include,lib/cmake/strew} "$folder"

# Every back end of the atomics, and whatever the ops' headers include.
ln -s "$root" "$work/strew"
(
  cd "$work"
  g++ -std=c++17 -MM -I. -isystem "$prefix/include" strew/ops/{ops,c_api}.h |
    grep -o 'strew/[^ ]*\.h' >headers
  find strew/atomics/ -name '*.h' >>headers
  sort -u headers | xargs cp --parents -t "$tree/include"
)
cp -r "$prefix/include/dlpack" "$tree/include"
cp "$root/LICENSE" "$root/python/NOTICE" "$tree"

install -s "$library" "$tree/lib"
patchelf --set-soname libstrew.so "$tree/lib/libstrew.so"

cp "$root"/cmake/{atomics,strewConfig}.cmake "$tree/lib/cmake/strew"
sed "s/@VERSION@/$version/" "$root/cmake/strewConfigVersion.cmake.in" \
  >"$tree/lib/cmake/strew/strewConfigVersion.cmake"

tar -C "$work" -czf "$work/$name.tar.gz" "$name"
mv "$work/$name.tar.gz" "$folder"
echo "$folder/$name.tar.gz"
