"""libtrainer, from C."""

import re
import subprocess


def output(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, text=True, capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def test_a_c_program_trains_the_command_lines_model_and_gets_its_errors_back(trainer, root):
    folder = trainer.library.parent
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-pthread", f"-I{root}/app/library", f"-L{folder}"]
    output("cc", root / "tests/cli/library_user.c", *flags, "-ltrainer", f"-Wl,-rpath,{folder}", cwd=trainer.folder)
    lines = output("./a.out", cwd=trainer.folder).splitlines()
    starts = [
        '3 towns: the column "short" has 5 rows',
        '3 towns: two columns are named "x"',
        "2 there is nothing to train on",
        "6 stopped",
        "3 the model",
        "2 the argument table is NULL",
        "2 the answer has 300 numbers",
        "0 wrong",
    ]
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts
    assert sorted(path.name for path in trainer.folder.iterdir()) == ["a.out", "library.bin"]

    rows = range(300)
    towns, labels = ["Oslo", "Bern", None] * 100, [row % 50 + 100 * (row % 3) for row in rows]
    trainer.table("train.csv", {"x": [row / 7 for row in rows], "town": towns, "y": labels})
    trainer.train(train={"num_iterations": 10})
    assert trainer.bytes("library.bin") == trainer.bytes()


def test_the_library_exports_its_header_alone_and_cannot_exit_or_take_a_signal(trainer, root):
    symbols = [line.split()[-2:] for line in output("nm", "-D", trainer.library).splitlines()]
    exported = {name.split("@")[0] for kind, name in symbols if kind not in "UwvA"}
    declared = set(re.findall(r"\b(trainer_\w+)\(", (root / "app/library/trainer.h").read_text()))
    assert exported == declared
    used = {name.split("@")[0] for kind, name in symbols if kind == "U"}
    assert not used & {"exit", "_exit", "_Exit", "signal", "sigaction"}
