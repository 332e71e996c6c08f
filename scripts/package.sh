#!/usr/bin/env bash
# Leaves a wheel, a .tar.gz and a .deb in dist/, all from one build, for any x86-64 Linux with glibc 2.28 or later.
# The compiler and the compiled libraries come from conda-forge, so this needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build-package
toolchain=$work/toolchain
libraries=(fmt=9 howardhinnant_date libutf8proc nettle pugixml spdlog tomlplusplus tzdata xxhash zlib zstd)
# These hold no compiled code that we link, so Debian's serve.
headers=(libcli11-dev libfast-float-dev libhwy-dev libprotozero-dev libvulkan-dev libvulkan-volk-dev nlohmann-json3-dev)

make_toolchain() {
  command -v micromamba >/dev/null || { echo "error: install micromamba, which fetches the compiler" >&2 && exit 2; }
  rm -rf "$toolchain"
  micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
    gxx_linux-64=12 sysroot_linux-64=2.28 "${libraries[@]}" >&2
  dpkg-query --listfiles "${headers[@]}" | sed -nE 's,^/usr/(include/[^/]+|(lib|share)/cmake/[^/]+)$,\1,p' |
    (cd /usr && xargs cp --recursive --dereference --parents --target-directory "$toolchain")
  # conda-forge's minizip is another project of that name. Debian's archive needs nothing new of glibc.
  cp -r /usr/include/minizip "$toolchain/include"
  cp /usr/lib/x86_64-linux-gnu/libminizip.a "$toolchain/lib"
  sed -e "s,^prefix=.*,prefix=$toolchain," -e 's,/x86_64-linux-gnu,,' /usr/lib/x86_64-linux-gnu/pkgconfig/minizip.pc \
    >"$toolchain/lib/pkgconfig/minizip.pc"
  local package source
  mkdir "$toolchain/licences"
  for package in "${libraries[@]%=*}" libzlib; do
    source=$(sed -nE 's/^ *"extracted_package_dir": "(.*)",$/\1/p' "$toolchain/conda-meta/$package"-[0-9]*.json)
    [[ ! -d $source/info/licenses ]] || cp -r "$source/info/licenses" "$toolchain/licences/$package"
  done
  cp -r "$toolchain"/share/licenses/. "$toolchain/licences"
  install -D -t "$toolchain/licences/minizip" /usr/share/doc/libminizip-dev/copyright
  echo "${libraries[*]} ${headers[*]}" >"$toolchain/contents"
}

scripts/setup.sh package
[[ $(cat "$toolchain/contents" 2>/dev/null) == "${libraries[*]} ${headers[*]}" ]] || make_toolchain
python3 -m venv "$work/tools"
"$work/tools/bin/pip" install -q --disable-pip-version-check auditwheel==6.8.2 patchelf scikit-build-core

export CC=$toolchain/bin/x86_64-conda-linux-gnu-gcc CXX=$toolchain/bin/x86_64-conda-linux-gnu-g++
export CFLAGS="-isystem $toolchain/include" CXXFLAGS="-isystem $toolchain/include"
export LDFLAGS="-L$toolchain/lib -Wl,-rpath,$toolchain/lib -Wl,--as-needed"
export CMAKE_PREFIX_PATH=$toolchain
rm -rf "$work/wheel" "$work/packages"
"$work/tools/bin/pip" wheel . --verbose --no-deps --no-build-isolation --disable-pip-version-check \
  --wheel-dir "$work/wheel" --config-settings build-dir="$work/cmake" \
  --config-settings cmake.define.TRAINER_TOOLCHAIN="$toolchain" >&2
# The wheel holds its libraries already. This proves its tag, and fails if anything needs a later glibc.
PATH=$work/tools/bin:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$work/packages" \
  "$work"/wheel/*.whl >&2
cpack --config "$work/cmake/CPackConfig.cmake" -B "$work/packages" >&2

mkdir -p dist
mv "$work"/packages/*.{whl,tar.gz,deb} dist/
ls dist
