# NEVER YET RUN: this file has only been checked with actionlint. CI runs each ./dev command in it.
#
# A tag vVERSION makes a draft release with the wheel, the source distribution, the archive and the
# entry for a Bazel registry. A maintainer tests the draft on a GPU and then publishes it.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    runs-on: ubuntu-24.04
    # The archive needs the glibc of this image. The wheel has a compiler of its own.
    container: nvidia/cuda:13.0.0-devel-ubuntu22.04
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the source distribution, and check its version against the tag
        run: |
          ./dev sdist
          test -f "dist/strew-${GITHUB_REF_NAME#v}.tar.gz"
      - name: Write the registry's entry
        run: |
          sdist=strew-${GITHUB_REF_NAME#v}.tar.gz
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME/$sdist
          ./dev registry-entry "dist/$sdist" "$url" entry
          tar -C entry -czf dist/bazel-registry-entry.tar.gz modules
      - run: ./dev wheel
      - run: ./dev archive
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist/
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
