#!/usr/bin/env bash
# Installs the build's packages and builds build/trainer. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
generator=(-G Ninja)
[[ ! -f build/CMakeCache.txt ]] || generator=()
cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@" >&2
cmake --build build --target trainer --parallel "$(nproc)" >&2
