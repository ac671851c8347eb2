#!/usr/bin/env bash
# Writes an sdist into the folder $1, and a wheel built from it that bundles its shared libraries.
set -euo pipefail
output=$(realpath -m "$1")
cd "$(dirname "$0")/.."
PATH=$PWD/.venv/bin:$PATH
# CMake's own name for the compiler, under which ccache knows the checkout's build.
export CXX=${CXX:-c++}

draft=$(mktemp -d)
trap 'rm -rf "$draft"' EXIT
python -m build --outdir "$draft"
auditwheel repair --wheel-dir "$output" "$draft"/*.whl
mv "$draft"/*.tar.gz "$output"
