#!/usr/bin/env bash
# Unpacks the system's arm64 packages of our dependencies into the folder $1, for a cross build.
# apt works on a state of its own here, so the system's stays as it is.
set -euo pipefail
root=$(realpath -m "$1")
[[ -d $root ]] && exit

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial "$state/root" "$(dirname "$root")"
touch "$state/status"
apt=(
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
)
"${apt[@]}" update || echo "Some package lists are missing; trying with the rest" >&2
"${apt[@]}" install --download-only --no-install-recommends \
  libcurl4-openssl-dev libfmt-dev libgmock-dev libgtest-dev libhwy-dev libroaring-dev

# The C and C++ libraries come with the cross compiler.
rm -f "$state"/archives/{libc6,libc-dev,libgcc,libstdc++,linux-libc}*.deb
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$state/root"; done
mv "$state/root" "$root"
