#!/usr/bin/env bash
# Usage: dist.sh NAME [GO BUILD FLAG...]
# Writes dist/NAME.tar.gz and its checksum. The archive holds the tracked files,
# which make it a Go module to depend on, and a static bin/bloomhop.
set -euo pipefail
cd "$(dirname "$0")/.."
name=$1
shift

if [ ! -e .git ]; then
  echo "make dist needs a git checkout, to know which files to pack" >&2
  exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name" dist
git ls-files -z | tar -c --null -T - -f - | tar -x -C "$stage/$name" -f -
CGO_ENABLED=0 go build -trimpath -ldflags=-s "$@" -o "$stage/$name/bin/bloomhop" ./cmd/bloomhop
tar -c -z -C "$stage" -f "dist/$name.tar.gz" "$name"

cd dist
if command -v sha256sum >/dev/null; then sha256sum "$name.tar.gz"; else shasum -a 256 "$name.tar.gz"; fi >"$name.tar.gz.sha256"
echo "wrote dist/$name.tar.gz"
