#!/usr/bin/env bash
# Installs what is missing on Debian 12, as root or through sudo.
# Usage: scripts/setup.sh [build|package|test|all]     Each level includes those before it.
set -euo pipefail
cd "$(dirname "$0")/.."

build=(cmake g++ glslang-tools ninja-build patchelf pkg-config python3-venv
  libcli11-dev libfast-float-dev libfmt-dev libhowardhinnant-date-dev libhwy-dev libminizip-dev libmpich-dev libopenmpi-dev
  libprotozero-dev libpugixml-dev libspdlog-dev libtomlplusplus-dev
  libutf8proc-dev libvulkan-dev libvulkan-volk-dev libxxhash-dev libzstd-dev nettle-dev nlohmann-json3-dev zlib1g-dev)
packaging=(dpkg-dev file)
test=(catch2 chromium chromium-driver fonts-dejavu-core git graphviz iproute2 mesa-vulkan-drivers
  mpich openmpi-bin postgresql procps tzdata vulkan-validationlayers)
checks=(clang-22 clang-format clang-tidy-22 libclang-rt-22-dev llvm-22 shellcheck)

install_packages() {
  local missing=() package states native
  native=$(dpkg --print-architecture 2>/dev/null) || true
  for package in "$@"; do
    # A machine that cross-builds lists a library once for each architecture.
    states=$(dpkg-query -W -f '${Architecture} ${db:Status-Status}\n' "$package" 2>/dev/null) || true
    grep -qxE "(all|$native) installed" <<<"$states" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "warning: this is not Debian; install your system's versions of: ${missing[*]}" >&2
    return 0
  fi
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  echo "installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

install_python() {
  cmp -s tests/requirements.txt .venv/requirements.txt && return 0
  python3 -m venv .venv
  .venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt .venv/
}

case ${1:-build} in
  build) install_packages "${build[@]}" ;;
  package) install_packages "${build[@]}" "${packaging[@]}" ;;
  test) install_packages "${build[@]}" "${packaging[@]}" "${test[@]}"; install_python ;;
  all) install_packages "${build[@]}" "${packaging[@]}" "${test[@]}" "${checks[@]}"; install_python ;;
  *) echo "usage: $0 [build|package|test|all]" >&2 && exit 2 ;;
esac
