"""The packages of scripts/package.sh work outside the checkout, and under the loader and libraries of glibc 2.28."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import pandas as pd
import pytest


def run(*command, **options):
    result = subprocess.run(command, text=True, capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def package(root, pattern):
    found = sorted((root / "dist").glob(pattern))
    if not found:
        pytest.skip("scripts/package.sh has not been run")
    return found[-1]


@pytest.fixture
def job(trainer, root):
    pd.read_csv(root / "data/diamonds/valid.csv.gz").to_parquet(trainer.folder / "rows.parquet")
    trainer.config(
        data={"train": "rows.parquet", "label": "price"}, train={"num_iterations": 10}, device={"backend": "auto"}
    )
    return trainer


def train_and_predict(job, *program):
    run(*program, "train", "config.toml", cwd=job.folder)
    predictions = run(*program, "predict", "model.bin", "rows.parquet", cwd=job.folder)
    assert len(set(predictions.splitlines())) > 100
    return job.bytes(), predictions


def check_prefix(job, root, prefix):
    """The old system has no Vulkan, MPI or C++ runtime: the loader is kept from this machine's libraries."""
    (sysroot,) = root.glob("build-package/toolchain/*/sysroot")
    old = [sysroot / "lib64/ld-2.28.so", "--inhibit-cache", "--library-path", sysroot / "lib64"]
    assert train_and_predict(job, *old, prefix / "bin/trainer") == train_and_predict(job, prefix / "bin/trainer")
    for file in ("bin/trainer", "lib/libtrainer.so.1"):
        paths = [line.split(" => ")[1] for line in run(*old, "--list", prefix / file).splitlines() if " => " in line]
        assert [path for path in paths if not path.startswith((str(prefix), str(sysroot)))] == []
    notices = {path.name for path in (prefix / "lib/trainer/licences").iterdir()}
    assert {"trainer", "fmt", "nettle", "libstdc++", "libhwy-dev"} <= notices


def test_the_archive(job, root):
    prefix = job.folder / "any folder"
    prefix.mkdir()
    run("tar", "-xf", package(root, "*.tar.gz"), "-C", prefix, "--strip-components=1")
    check_prefix(job, root, prefix)


def test_the_debian_package(job, root):
    assert run("dpkg-deb", "--field", package(root, "*.deb"), "Depends") == "libc6 (>= 2.28)\n"
    run("dpkg-deb", "--extract", package(root, "*.deb"), job.folder / "root")
    check_prefix(job, root, job.folder / "root/usr")


def test_the_wheel(job, root):
    wheel, venv = package(root, "*-py3-none-manylinux_2_28_x86_64.whl"), job.folder / "venv"
    with zipfile.ZipFile(wheel) as files:
        (metadata,) = (name for name in files.namelist() if name.endswith("/METADATA"))
        assert b"License-Expression: Apache-2.0" in files.read(metadata)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", "--no-index", wheel)
    (prefix,) = venv.glob("lib/*/site-packages/trainer_gbdt")
    check_prefix(job, root, prefix)
    model, _ = train_and_predict(job, venv / "bin/trainer")
    script = """import pandas, trainer_gbdt
rows = pandas.read_parquet("rows.parquet")
estimator = trainer_gbdt.Regressor(num_iterations=10, **{"data.test": "rows.parquet"})
estimator.fit(rows.drop(columns="price"), rows.price).save("fit.bin")"""
    # The tests' own environment lends the wheel its dependencies.
    env = {**os.environ, "TRAINER_LIBRARY": "", "PYTHONPATH": sysconfig.get_path("purelib")}
    run(venv / "bin/python", "-c", script, cwd=job.folder, env=env)
    assert job.bytes("fit.bin") == model
