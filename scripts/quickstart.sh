#!/usr/bin/env bash
# From a fresh Debian 12 to predictions: builds trainer, trains on the bundled diamonds and prices the held-out ones.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/build.sh
out=build/diamonds
build/trainer train configs/diamonds.toml --set output.dir=$out
build/trainer predict $out/model.bin data/diamonds/valid.csv.gz --keep price -o $out/predictions.csv
head -n 6 $out/predictions.csv
echo "The model, its metrics and all predictions are in $out." >&2
