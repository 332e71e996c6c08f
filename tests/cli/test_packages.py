"""The program, installed outside the checkout in each way, trains and predicts."""

import ctypes
import json
import re
import shutil
import subprocess

import pytest

# Every Debian system has these.
RUNTIMES = re.compile(r"lib(c|m|gcc_s|stdc\+\+)\.so")


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, text=True, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def pack(trainer, kind, pattern):
    run("cpack", "-G", kind, "-B", trainer.folder / "packages", cwd=trainer.program.parent)
    (package,) = (trainer.folder / "packages").glob(pattern)
    return package


def libraries(program):
    found = re.findall(r"(\S+) => (.+?) \(0x", run("ldd", program))
    return {name: path for name, path in found if not RUNTIMES.match(name)}


def check_installation(trainer, prefix):
    share, program = prefix / "share", prefix / "bin/trainer"
    examples = share / "doc/trainer"
    run(program, "train", examples / "configs/diamonds.toml", "--set", "output.dir=out", cwd=trainer.folder)
    rows = examples / "data/diamonds/valid.csv.gz"
    predictions = run(program, "predict", "out/model.bin", rows, cwd=trainer.folder)
    assert len(predictions.splitlines()) == 1 + 10_788
    assert predictions == trainer.run("predict", "out/model.bin", rows).stdout
    assert "Apache License" in (prefix / "lib/trainer/licences/trainer/Apache-2.0").read_text()
    assert "trainer_train(" in (prefix / "include/trainer.h").read_text()
    assert ctypes.CDLL(prefix / "lib/libtrainer.so").trainer_api_version() == 1
    assert ".TH" in (share / "man/man1/trainer.1").read_text()
    assert "predict" in (share / "bash-completion/completions/trainer").read_text()
    assert "train" in json.loads((share / "trainer/config.schema.json").read_text())["properties"]


def test_cmake_installs_the_program_and_its_manual(trainer):
    run("cmake", "--install", trainer.program.parent, "--prefix", trainer.folder / "prefix")
    check_installation(trainer, trainer.folder / "prefix")
    assert not list(trainer.folder.glob("prefix/lib/trainer/lib*"))


def test_the_archive_runs_from_any_folder_on_its_own_libraries(trainer):
    prefix = trainer.folder / "any folder"
    prefix.mkdir()
    run("tar", "-xf", pack(trainer, "TGZ", "*.tar.gz"), "-C", prefix, "--strip-components=1")
    needed = libraries(prefix / "bin/trainer")
    assert {name.replace("-trainer.so", ".so") for name in needed} == libraries(trainer.program).keys()
    assert [name for name, path in needed.items() if not path.startswith(str(prefix))] == []
    check_installation(trainer, prefix)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_debian_package_depends_on_its_libraries_and_on_no_build_package(trainer):
    package = pack(trainer, "DEB", "*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libspdlog" in depends
    assert "-dev" not in depends and "vulkan" not in depends and "mpi" not in depends
    run("dpkg-deb", "--extract", package, trainer.folder / "root")
    assert not list(trainer.folder.glob("root/usr/lib/trainer/lib*"))
    check_installation(trainer, trainer.folder / "root/usr")
