#!/usr/bin/env python3
"""Packs the CUDA builds of XGBoost, LightGBM, CatBoost and Falcata (about 45 MB) for an offline GPU host.

Usage: pack_peers.py OUT_DIR      Needs micromamba, pip, binutils and zstd. Device code other than sm_90 is left out.
On the host (Python 3.12, numpy, scipy, pandas, narwhals, pyarrow, CuPy, NCCL):  . OUT_DIR/unpack.sh
"""

import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ARCH = 90
FATBIN_MAGIC = 0xBA55ED50
MACHINE_CODE = 2
ENVS = {
    "xgb": ["libxgboost=3.2.0=cuda129*"],
    "lgb": ["liblightgbm=4.6.0=cuda130*"],
    "cat": ["catboost=1.2.10=cuda129_py312*"],
    "py": ["python=3.12", "py-xgboost=3.2.0", "lightgbm=4.6.0", "cuda-cudart=12.9", "cuda-cudart_linux-64=12.9"],
}
FALCATA = "falcata==1.1.0"
UNPACK = """here=$(dirname "${BASH_SOURCE[0]}"); mkdir -p /tmp/peers
"$here/zstd" -dc --long=27 "$here/peers.tar.zst" | tar x -C /tmp/peers
nccl=$(python3 -c 'import nvidia.nccl as n; print(list(n.__path__)[0])')/lib
export PYTHONPATH=/tmp/peers/site LD_LIBRARY_PATH=/tmp/peers/lib:$nccl:$LD_LIBRARY_PATH
"""


def slim(source: Path, target: Path, *, strip: bool = True) -> None:
    """Strips a library and zeroes other GPU generations' code, so that it compresses well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # A wheel's library has had its search path patched, and stripping can break it then.
    subprocess.run(["strip", "-o", target, source] if strip else ["cp", source, target], check=True)
    image = bytearray(target.read_bytes())
    sections = subprocess.check_output(["readelf", "-SW", target], text=True)
    for start, size in re.findall(r"\] (?:\.nv_fatbin|__nv_relfatbin)\s+\S+\s+\w+ (\w+) (\w+)", sections):
        at, stop = int(start, 16), int(start, 16) + int(size, 16)
        while at + 16 <= stop:
            magic, _, header, total = struct.unpack_from("<IHHQ", image, at)
            if magic != FATBIN_MAGIC:
                at += 8
                continue
            entry, at = at + header, at + header + total
            while entry < at:
                kind, _, skip, length = struct.unpack_from("<HHIQ", image, entry)
                if (kind, struct.unpack_from("<I", image, entry + 28)[0]) != (MACHINE_CODE, ARCH):
                    image[entry + skip : entry + skip + length] = bytes(length)
                entry += skip + length
    target.write_bytes(image)


def main(out: Path, work: Path) -> None:
    for name, specs in ENVS.items():
        subprocess.run(
            ["micromamba", "create", "-qy", "--no-deps", "-p", work / name, "-c", "conda-forge", *specs],
            check=True,
            env=os.environ | {"CONDA_OVERRIDE_CUDA": "13.0"},
        )
    pack, site = work / "pack", work / "pack/site"
    for env, package in (("py", "xgboost"), ("py", "lightgbm"), ("cat", "catboost")):
        shutil.copytree(
            work / env / "lib/python3.12/site-packages" / package,
            site / package,
            ignore=shutil.ignore_patterns("*.so", "__pycache__", "widget"),
        )
    slim(work / "xgb/lib/libxgboost.so", site / "xgboost/lib/libxgboost.so")
    slim(work / "lgb/lib/lib_lightgbm.so", site / "lightgbm/lib/lib_lightgbm.so")
    slim(work / "cat/lib/python3.12/site-packages/catboost/_catboost.so", site / "catboost/_catboost.so")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "-t", site, FALCATA], check=True
    )
    slim(site / "falcata/lib/lib_falcata.so", work / "falcata.so", strip=False)
    shutil.move(work / "falcata.so", site / "falcata/lib/lib_falcata.so")
    finder = site / "lightgbm/libpath.py"
    finder.write_text(finder.read_text().replace("Path(sys.base_prefix)", "Path(__file__).parent"))
    (pack / "lib").mkdir()
    shutil.copy(work / "py/lib/libcudart.so.12", pack / "lib")
    out.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-I", "zstd -12 --long=27", "-cf", out / "peers.tar.zst", "-C", pack, "."], check=True)
    shutil.copy("/usr/bin/zstd", out)
    (out / "unpack.sh").write_text(UNPACK)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
