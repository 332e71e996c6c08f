#!/usr/bin/env bash
# Installs the build's packages and builds build/trainer and build/libtrainer.so. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
# A folder that is configured already keeps its choices.
defaults=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
[[ ! -f build/CMakeCache.txt ]] || defaults=()
cmake -S . -B build "${defaults[@]}" --log-level=WARNING "$@" >&2
cmake --build build --target trainer libtrainer --parallel "$(nproc)" >&2
