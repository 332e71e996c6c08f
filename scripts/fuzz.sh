#!/usr/bin/env bash
# Runs libFuzzer on the parsers under both sanitizers, one target on each core. Corpora, logs and failing inputs stay in
# build-fuzz/runs.
# Usage: scripts/fuzz.sh [SECONDS [TARGET..]]     By default, 600 seconds for each target.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
targets=("${@:2}")

scripts/setup.sh all
cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_C_COMPILER=clang-22 \
  -DTRAINER_SANITIZE=ON -DTRAINER_FUZZ=ON >&2
cmake --build build-fuzz --target fuzz --parallel "$(nproc)" >&2
((${#targets[@]} > 0)) || mapfile -t targets < <(env -u FUZZ_TARGET build-fuzz/tests/fuzz/fuzz)

# shellcheck disable=SC2317  # called through xargs
fuzz() {
  local folder=build-fuzz/runs/$2
  mkdir -p "$folder/corpus"
  if FUZZ_TARGET=$2 FUZZ_CORPUS=$folder/corpus build-fuzz/tests/fuzz/fuzz "$folder/corpus" -max_total_time="$1" \
    -timeout=20 -artifact_prefix="$folder/" 2>"$folder/log"; then
    echo "$2: $(tail -n 1 "$folder/log")"
  else
    echo "$2: failed; see $folder/log" >&2
    return 1
  fi
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$@"' fuzz "$seconds"
