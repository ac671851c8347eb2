#!/usr/bin/env bash
# Fuzzes each named target for FUZZ_SECONDS, several at a time. A finding ends that target, and is
# left in build/fuzz/findings with the log beside it.
set -euo pipefail
cd "$(dirname "$0")/../build/fuzz"

fuzz_one() {
  mkdir -p "corpus/$1" findings
  FUZZ_TARGET=$1 FUZZ_CORPUS=corpus/$1 tests/cpp/fuzzer "corpus/$1" -artifact_prefix="findings/$1-" \
    -max_total_time="${FUZZ_SECONDS:-300}" -timeout=20 -print_final_stats=1 >"findings/$1.log" 2>&1 ||
    { echo "$1: see build/fuzz/findings/$1.log"; return 1; }
}
export -f fuzz_one
printf '%s\n' "$@" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz_one "$0"'
