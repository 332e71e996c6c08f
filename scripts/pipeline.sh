#!/usr/bin/env bash
# A whole pipeline on the example churn data: train, gate against the last model, predict, export.
# Usage: scripts/pipeline.sh [FOLDER [ARGUMENT..]]    The arguments go to `trainer train`.
# Keep FOLDER between runs: its model.bin is the baseline of the next one.
set -euo pipefail
root=$(dirname "$0")/..
trainer=${TRAINER:-$root/build/trainer}
out=${1:-$root/build/pipeline}

# A failed gate exits 5 here, with the reports written and the last model, predictions and export untouched.
"$trainer" train "$root/configs/binary.toml" --strict \
  --set output.dir="$out" --set gates.2.baseline="$out/model.bin" "${@:2}"

"$trainer" predict "$out/model.bin" "$root/data/examples/churn.csv.gz" --keep customer --contrib -o "$out/predictions.csv"
"$trainer" export "$out/model.bin" --format onnx -o "$out/model.onnx"
