#!/usr/bin/env bash
# Builds the unit tests in build-sanitize/ with AddressSanitizer and UndefinedBehaviorSanitizer, and runs them.
# Arguments go to CTest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh all
cmake -S . -B build-sanitize -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_UNITY_BUILD=ON \
  -DTRAINER_SANITIZE=ON >&2
cmake --build build-sanitize --target unit_tests --parallel "$(nproc)" >&2
ctest --test-dir build-sanitize --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
