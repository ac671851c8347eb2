#!/usr/bin/env bash
# Installs what is missing of the system packages, with any that are given as arguments, and of the
# Python tools in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  ccache cmake dataset-fashion-mnist default-jdk-headless g++ git libcurl4-openssl-dev
  libeigen3-dev libfmt-dev libgmock-dev libgtest-dev libhwy-dev libroaring-dev liburing-dev
  libxxhash-dev maven ninja-build nlohmann-json3-dev pkg-config python3-dev python3-venv "$@"
)
missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
fi

if ! cmp -s requirements-dev.txt .venv/installed.txt; then
  python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement requirements-dev.txt
  cp requirements-dev.txt .venv/installed.txt
fi
