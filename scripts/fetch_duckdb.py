#!/usr/bin/env python3
"""Fetches conda-forge's DuckDB, and lays it out so that a program of any age can load it.

Usage: fetch_duckdb.py FOLDER PROCESSOR
FOLDER gets include/duckdb.h, lib/ and licences/. It appears whole or not at all. This needs py-rattler and patchelf.
"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.package import BuildString

LIBRARY = "libduckdb ==1.5.1"
# Later packages have no header. The C interface only grows, so this one serves.
HEADER = "libduckdb-devel ==0.10.3"
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
BUNDLED = {"libduckdb", "icu", "libstdcxx"}
# DuckDB needs a newer C++ runtime than the program may have loaded, so its own goes by another name.
RUNTIME, OWN_RUNTIME = "libstdc++.so.6", "libstdc++-duckdb.so.6"


async def install(spec: str, names: set[str], platform: str, prefix: Path) -> None:
    """Installs those packages of the spec's solution that have one of the names."""
    glibc = rattler.GenericVirtualPackage(rattler.PackageName("__glibc"), rattler.Version("2.28"), BuildString("0"))
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
        platforms=[rattler.Subdir(platform), "noarch"],
        virtual_packages=[glibc],
    )
    wanted = [record for record in records if record.name.normalized in names]
    await rattler.install(wanted, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


def patchelf(*arguments: str | Path) -> str:
    return subprocess.run(["patchelf", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_with_needs(name: str, source: Path, target: Path) -> None:
    copy = target / (OWN_RUNTIME if name == RUNTIME else name)
    if copy.exists() or not (source / name).exists():
        return
    shutil.copyfile(source / name, copy)
    subprocess.run(["strip", "--strip-debug", copy], check=False)  # it knows only this machine's kind of file
    needs = patchelf("--print-needed", copy).split()
    patchelf("--set-soname", copy.name, "--replace-needed", RUNTIME, OWN_RUNTIME, copy)
    for need in needs:
        copy_with_needs(need, source, target)


def main(folder: Path, processor: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        work = Path(scratch)
        asyncio.run(install(LIBRARY, BUNDLED, PLATFORMS[processor], work / "library"))
        asyncio.run(install(HEADER, {"libduckdb-devel"}, "linux-64", work / "header"))
        result = work / "result"
        for part in ("include", "lib"):
            (result / part).mkdir(parents=True)
        shutil.copy(work / "header/include/duckdb.h", result / "include")
        copy_with_needs("libduckdb.so", work / "library/lib", result / "lib")
        for licences in (work / "packages").glob("*/info/licenses"):
            shutil.copytree(licences, result / "licences" / licences.parents[1].name)
        result.rename(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
