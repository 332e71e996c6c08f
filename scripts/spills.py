#!/usr/bin/env python3
"""Compiles an ordinary job's kernels with AMD's and Intel's real compilers, and fails if any spills registers.

Usage: spills.py [--program build/trainer] [--mesa build/mesa] [--gpu NAME]

No GPU is needed: Mesa's no-op shims stand in for the kernel's drivers. The first run fetches Mesa from Debian 12's
backports into --mesa, installs nothing, and builds Intel's shim there, which takes bison, flex and a few minutes.
"""

import argparse
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GPUS = {"Iris Xe": ("intel", "tgl"), "Arc": ("intel", "dg2"), "RDNA 2": ("radeon", "navi21")}
# AMD's scalar registers spill into vector registers, not into memory.
SPILLS = re.compile(r"(?:Spill Count|Spilled VGPRs)=(\d+)")
JOBS = [
    ("binary", "flag", '["binary_logloss", "auc"]'),
    ("regression", "value", '"l2"'),
    ("multiclass", "grade", '"multi_logloss"'),
]
FETCH = """
mkdir -p lists/partial cache
echo 'deb http://deb.debian.org/debian bookworm-backports main' >sources.list
echo 'deb-src http://deb.debian.org/debian bookworm-backports main' >>sources.list
apt=(apt-get "-oDir::Etc::SourceList=$PWD/sources.list" -oDir::Etc::SourceParts=- "-oDir::State::Lists=$PWD/lists"
  "-oDir::Cache=$PWD/cache")
"${apt[@]}" update -qq
"${apt[@]}" download -t bookworm-backports mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1 libdrm-dev
for deb in *.deb; do dpkg -x "$deb" root; done
# Of the source package, only the upstream archive is needed.
"${apt[@]}" source --download-only mesa || true
mkdir -p source && tar -xf mesa_*.orig.tar.?z -C source --strip-components=1
python3 -m venv tools && tools/bin/pip install -q meson mako pyyaml packaging
lib=$PWD/root/usr/lib/x86_64-linux-gnu
sed -i "s|^prefix=.*|prefix=$PWD/root/usr|" "$lib"/pkgconfig/libdrm*.pc
export PATH=$PWD/tools/bin:$PATH PKG_CONFIG_PATH=$lib/pkgconfig
meson setup shim source -Dbuildtype=plain -Dtools=drm-shim,intel -Dgallium-drivers= -Dvulkan-drivers= -Dplatforms= \\
  -Dglx=disabled -Degl=disabled -Dopengl=false -Dllvm=disabled -Dgbm=disabled -Dintel-rt=disabled -Dvalgrind=disabled
ninja -C shim src/intel/tools/libintel_noop_drm_shim.so
cp shim/src/intel/tools/libintel_noop_drm_shim.so "$lib"
"""


def write_table(path: Path) -> None:
    draw = random.Random(0)
    lines = ["a,b,kind,flag,value,grade"]
    for _ in range(3000):
        a, b = draw.random(), draw.choice(["", "1", "2", "3"])
        lines.append(f"{a},{b},k{draw.randrange(20)},{int(a > 0.5)},{2 * a},{int(3 * a)}")
    path.write_text("\n".join(lines) + "\n")


def environment(root: Path, driver: str, chip: str, cache: Path) -> dict[str, str]:
    libraries = root / "usr/lib/x86_64-linux-gnu"
    shim = libraries / f"lib{'intel' if driver == 'intel' else 'amdgpu'}_noop_drm_shim.so"
    (manifest,) = root.glob(f"usr/share/vulkan/icd.d/{driver}_icd*.json")
    settings = {"LD_LIBRARY_PATH": libraries, "LD_PRELOAD": shim, "VK_ICD_FILENAMES": manifest}
    settings |= {"TRAINER_CACHE_DIR": cache}
    words = {"INTEL_STUB_GPU_PLATFORM": chip, "AMDGPU_GPU_ID": chip, "MESA_SHADER_CACHE_DISABLE": "true"}
    words |= {"TRAINER_KERNEL_STATISTICS": "1", "TRAINER_SKIP_DEVICE_CHECK": "1", "TRAINER_UNIFIED_MEMORY": "0"}
    return os.environ | words | {name: str(path) for name, path in settings.items()}


def compile_jobs(program: Path, folder: Path, env: dict[str, str]) -> tuple[dict[str, int], float]:
    """The spills by kernel, and the CPU seconds of the first job. The shims compute nothing, so each job then fails."""
    spills: dict[str, int] = {}
    seconds = []
    for objective, label, metric in JOBS:
        (folder / "job.toml").write_text(
            f'[data]\ntrain = "table.csv"\nlabel = "{label}"\nfeatures = ["a", "b", "kind"]\nvalid_fraction = 0.2\n'
            f'[train]\nobjective = "{objective}"\nmetric = {metric}\n[device]\nbackend = "vulkan"\ntimeout = 1\n'
        )
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        log = subprocess.run(
            [program, "train", "job.toml"], cwd=folder, env=env, capture_output=True, text=True, check=False
        ).stderr
        seconds.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
        lines = re.findall(r"^kernel (.*?) *: (.*)$", log, re.MULTILINE)
        if not any(name.startswith("score/") for name, _ in lines):
            sys.exit(f"the {objective} job did not reach its kernels:\n{log}")
        spills |= {name: int(SPILLS.findall(statistics)[0]) for name, statistics in lines}
    return spills, seconds[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, default=ROOT / "build/trainer")
    parser.add_argument("--mesa", type=Path, default=ROOT / "build/mesa")
    parser.add_argument("--gpu", choices=GPUS, action="append", help="by default all")
    options = parser.parse_args()
    root = options.mesa.resolve() / "root"
    if not list(root.glob("usr/lib/*/libintel_noop_drm_shim.so")):
        options.mesa.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", "-euc", FETCH], cwd=options.mesa, stdout=sys.stderr, check=True)

    any_spills = False
    print("| GPU | Kernels | Those that spill | CPU seconds to compile a job |\n|---|---|---|---|")
    for gpu in options.gpu or GPUS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_table(folder / "table.csv")
            env = environment(root, *GPUS[gpu], folder / "cache")
            spills, seconds = compile_jobs(options.program.resolve(), folder, env)
        spilling = ", ".join(f"`{kernel}` ({count})" for kernel, count in spills.items() if count > 0)
        any_spills |= bool(spilling)
        print(f"| {gpu} | {len(spills)} | {spilling or 'none'} | {seconds:.1f} |", flush=True)
    return int(any_spills)


if __name__ == "__main__":
    sys.exit(main())
