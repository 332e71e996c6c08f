#!/usr/bin/env bash
# Installs what the tests need, builds everything, and runs the unit and end-to-end tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
scripts/build.sh -DTRAINER_TESTS=ON "$@"
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
# The tests run side by side, so the libraries that they compare with get one thread each.
OMP_NUM_THREADS=1 .venv/bin/pytest -q --numprocesses "$(nproc)" --dist loadfile
