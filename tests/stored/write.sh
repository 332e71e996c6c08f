#!/usr/bin/env bash
# Writes the stored files of a folder's configs. Run it once, with the release that they stand for.
# Usage: tests/stored/write.sh PROGRAM FOLDER
set -euo pipefail
program=$(realpath "$1")
cd "$2"

for config in *.toml; do
  name=${config%.toml}
  "$program" train "$config" --backend cpu --set "output.model=$name.bin" --set output.metrics=metrics.json
  "$program" predict "$name.bin" rows.csv -o "$name.csv"
done
"$program" bin rates.toml -o rates.dataset
rm metrics.json
