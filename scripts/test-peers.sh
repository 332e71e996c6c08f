#!/usr/bin/env bash
# Runs the tests of imports under the releases of LightGBM, XGBoost and CatBoost in tests/peers/*.txt.
# It needs a built program, and scripts/setup.sh test.
set -euo pipefail
cd "$(dirname "$0")/.."

for list in tests/peers/*.txt; do
  folder=.venv/peers/$(basename "$list" .txt)
  if ! cmp -s "$list" "$folder/list.txt"; then
    rm -rf "$folder"
    # The newest XGBoost asks for a later Python than Debian's, but runs on it.
    .venv/bin/pip install -q --disable-pip-version-check --no-deps --no-compile --ignore-requires-python \
      --only-binary :all: --target "$folder" -r "$list"
    cp "$list" "$folder/list.txt"
  fi
  peers=$(grep -oE '^(catboost|lightgbm|xgboost)' "$list" | paste -sd ' ')
  PYTHONPATH=$folder OMP_NUM_THREADS=1 .venv/bin/pytest -q -k "${peers// / or }" tests/cli/test_import*.py
done
