#!/usr/bin/env bash
# Builds build/trainer-parquet, the helper through which trainer reads Parquet.
# Usage: scripts/build-parquet.sh [PREFIX]
# PREFIX holds Apache Arrow, and must stay where it is. If it lacks Arrow, micromamba, mamba or conda installs
# conda-forge's there (about 300 MB). The default is build/arrow.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
prefix=$(realpath -m "${1:-$root/build/arrow}")
cd "$root"

if [[ ! -d $prefix/include/parquet ]]; then
  if [[ -e $prefix ]]; then
    echo "error: $prefix exists but lacks Apache Arrow; remove it, or name a new folder" >&2
    exit 1
  fi
  if ! installer=$(type -P micromamba || type -P mamba || type -P conda); then
    echo "error: installing Apache Arrow needs micromamba, mamba or conda; or name a folder that has it" >&2
    exit 1
  fi
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge libparquet=25 >&2
fi

scripts/build.sh -DTRAINER_ARROW_PREFIX="$prefix"
cmake --build build --target trainer-parquet --parallel "$(nproc)" >&2
