"""Damaged and oversized tables end in one line that names the cause, within a memory cap."""

import bz2
import gzip
import json
import lzma
import resource
import tarfile

import pyarrow
import pytest

GOOD = "x,y\n" + "1,0.5\n2,1.5\n" * 20
MEBIBYTE = 1 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refusal(trainer, content, objective="regression", **data):
    trainer.write("train.csv", content)
    config = trainer.config(data=data, train={"objective": objective})
    error = trainer.error("train", config, "--threads", 2, code=3, preexec_fn=cap_memory)
    assert not (trainer.folder / "model.bin").exists()
    return error


DAMAGED = {
    "the file is empty": "",
    "there are no rows": "x,y\n",
    'two columns are named "x"': "x,y,x\n1,2,3\n",
    'no column "y"': "x,z\n1,2\n",
    "no column is left": "y\n1\n2\n",
    "line 42: cell 1 opens a quote": GOOD + '"3,1\n4,1\n',
    'line 42, column "y": "inf" is out of range': GOOD + "3,inf\n",
    "cut short": gzip.compress(GOOD.encode())[:-9],
    "damaged": gzip.compress(GOOD.encode())[:-8] + bytes(8),
    "the compressed file is cut short": pyarrow.compress(GOOD.encode(), "zstd", asbytes=True)[:-3],
    "ends inside a letter": GOOD.encode("utf-16")[:-1],
    "spreadsheet workbook": b"PK\x03\x04" + bytes(50),
    "tar archive": gzip.compress(tarfile.TarInfo("a.csv").tobuf(tarfile.GNU_FORMAT) + GOOD.encode()),
    "is a tar archive": tarfile.TarInfo("a.csv").tobuf(tarfile.USTAR_FORMAT) + GOOD.encode(),
    "begin the header with a delimiter": "x,y\n" + "".join(f"{row},1,0.5\n" for row in range(40)),
    "SQLite database": b"SQLite format 3\0" + bytes(100),
    "bzip2": bz2.compress(GOOD.encode(), 1),
    "compressed with xz": lzma.compress(GOOD.encode()),
    "zstd window is larger than 2 GiB": b"\x28\xb5\x2f\xfd\x00" + bytes([22 << 3]) + bytes(20),
    "binary data": bytes(range(256)) * 4,
    'line 2: "3;1" is not index:value': "1 1:2\n0 3;1\n",
    "line 2: index 3 comes twice": "1 1:2\n0 3:1 3:2\n",
    "line 2: either every row needs a qid": "1 qid:1 1:2\n0 3:1\n",
    "above the limit of 1000000 columns": "1 1:2\n0 4000000000:1\n",
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_table_is_refused(trainer, cause):
    assert cause in refusal(trainer, DAMAGED[cause])


@pytest.mark.parametrize(
    ("key", "cell", "cause"),
    [("weight", "-1", "not negative"), ("weight", "", "missing"), ("group", "", "missing"), ("time", "soon", "soon")],
)
def test_a_bad_cell_in_a_column_with_a_role_is_named(trainer, key, cell, cause):
    error = refusal(trainer, "x,c,y\n" + "1,1,2\n" * 30 + f"1,{cell},2\n", **{key: "c"})
    assert "line 32" in error and '"c"' in error and cause in error


PARTS = {
    "numbers": "x,y\n" + "1,no\n2,yes\n" * 200,
    "few numbers": "x,y\n" + "1,no\n2,yes\n" * 20,
    "dates": "x,y\n" + "2024-01-01,no\n2024-02-01,yes\n" * 200,
    "text": "x,y\n" + "a,no\nb,yes\n" * 20,
    "a mark and quotes": '\ufeff"x","y"\n' + "a,no\nb,yes\n" * 20,
    "an index and spaces": ", x, y\n" + "0, a, no\n1, b, yes\n" * 20,
    "accents": "Größe;y\n" + "a;no\nb;yes\n" * 20,
}


@pytest.mark.parametrize("kind", PARTS)
def test_the_header_between_joined_files_is_never_a_row(trainer, kind):
    part = PARTS[kind]
    cause = f"line {len(part.splitlines()) + 1} repeats the header"
    assert cause in refusal(trainer, part + part, objective="multiclass")
    trainer.write("train.csv", part)
    trainer.train()
    trainer.write("joined.csv", part + part)
    assert cause in trainer.error("predict", "model.bin", "joined.csv", "-o", "out.csv", code=3)


RECORDS = [{"x": "ab"[row % 2], "y": row / 7} for row in range(500)]
DOCUMENTS = {
    "lines of lists": ("JSON", '["a", 1]\n["b", 2]\n' * 20),
    "one long line": ("JSON", json.dumps(RECORDS)),
    "indented, with a mark": ("JSON", "\ufeff" + json.dumps(RECORDS, indent=2)),
    "a server's answer": ("JSON", '{"message": "Not Found", "status": 404}'),
    "a sign-in page": ("HTML", "\n<!DOCTYPE html>\n<html>\n<body>Sign in, please</body>\n</html>\n"),
    "an old page": ("HTML", '<HTML lang="en"><HEAD><TITLE>403</TITLE></HEAD></HTML>'),
    "an object store's answer": ("XML", '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>'),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_is_never_read_as_a_table(trainer, kind):
    name, content = DOCUMENTS[kind]
    cause = f"is {name}, not a table"
    assert cause in refusal(trainer, content)
    # Columns that go by number would bind to any text.
    trainer.write("train.csv", "a,1.5\nb,0.5\n" * 30)
    trainer.train(data={"header": False, "label": 2})
    trainer.write("new.csv", content)
    assert cause in trainer.error("predict", "model.bin", "new.csv", code=3)


@pytest.mark.parametrize(
    "top", ["[x],y", "[1],y", "{x},y", "{},y", "[1e999],y", "<html>,y", '"<?xml x?>x",y', '{"rows": 60}\nx,y']
)
def test_a_table_may_begin_like_a_document(trainer, top):
    trainer.write("train.csv", top + "\n" + "1,1.5\n2,0.5\n" * 30)
    trainer.train()
    high, low = trainer.predictions("train.csv")[:2]
    assert low < high


def test_a_cell_may_hold_the_name_of_its_column(trainer):
    trainer.write("train.csv", "smoker,y\n" + "smoker,1.5\nnever,0.5\n" * 30)
    trainer.train()
    trainer.write("new.csv", "smoker\nnever\nsmoker\n")
    never, smoker = trainer.predictions("new.csv")
    assert never < smoker


def test_the_first_of_several_faults_is_named_whatever_thread_finds_it(trainer):
    assert "line 60002," in refusal(trainer, "x,y\n" + ("1,0.5\n" * 60000 + "1x,2\n") * 4)


def bomb(head, filler, codec):
    """4 GiB of text as a few megabytes or less."""
    frames = [pyarrow.compress(text, codec, asbytes=True) for text in (head, filler * (4 * MEBIBYTE // len(filler)))]
    return frames[0] + frames[1] * 1024


OVERSIZED = {
    "columns": (lambda: "y" + ",x" * 1_000_000 + "\n", "limit is 1000000 columns"),
    "cell": (lambda: GOOD + "a" * (16 * MEBIBYTE + 1) + ",1\n", "limit of 16 MiB"),
    "gzip of rows": (lambda: bomb(b"x,y\n", b"1,2\n", "gzip"), "expands to more than"),
    "zstd of blank lines": (lambda: bomb(b"x,y\n", b"\n", "zstd"), "expands to more than"),
    "zstd of one line": (lambda: bomb(b"y", b"a", "zstd"), "limit of 64 MiB"),
    "zstd of commas": (lambda: bomb(b"x,y\n", b",", "zstd"), "limit"),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_input_past_a_limit_is_refused(trainer, kind):
    make, cause = OVERSIZED[kind]
    assert cause in refusal(trainer, make())


def test_too_many_classes_are_refused(trainer):
    table = "x,y\n" + "".join(f"1,c{row}\n" for row in range(1001))
    assert "more than 1000 classes" in refusal(trainer, table, "multiclass")
