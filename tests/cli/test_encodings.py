"""Bytes become text by data.encoding, else by a byte-order mark, else as UTF-8. Nothing is guessed."""

import gzip

import pytest

TRAIN = {"objective": "regression", "num_iterations": 3}
CITIES = {
    "windows-1251": ("cp1251", ["Москва", "Казань", "Омск"]),
    "latin-1": ("cp1252", ["Köln €", "Nîmes", "Oslo"]),
    "Shift_JIS": ("shift_jis", ["ソウル", "表", "東京"]),  # whose second bytes are those of a backslash
    "windows-1255": ("cp1255", ["חיפה", "עכו", "לוד"]),  # whose decoder holds the last letter back
    "UTF-16BE": ("utf-16-be", ["Москва", "𝔘lm", "東京"]),
}


def text_of(cities, count=300):
    return "y,city\n" + "\n".join(f"{row % 3}.5,{cities[row % 3]}" for row in range(count))


@pytest.mark.parametrize("name", CITIES)
def test_a_named_encoding_gives_the_model_of_utf8(trainer, name):
    codec, cities = CITIES[name]
    text = text_of(cities, 30000)
    trainer.write("train.csv", text)
    trainer.train(train=TRAIN)
    expected = trainer.bytes()
    trainer.write("other.csv", text.encode(codec))
    assert "data.encoding" in trainer.error("train", "config.toml", "--set", "data.train=other.csv", code=3)
    trainer.train(data={"train": "other.csv", "encoding": name}, train=TRAIN)
    assert trainer.bytes() == expected
    # The encoding belongs to the file, so the model asks nothing of the next one.
    plain = trainer.predict("train.csv", "--keep", "city")
    assert plain["city"][:3] == cities
    assert trainer.predict("other.csv", "--keep", "city", "--set", f"data.encoding={name}") == plain


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(("encoding", "pack"), [(None, bytes), (None, gzip.compress), ("windows-1252", bytes)])
def test_a_byte_that_does_not_decode_is_named_by_line(trainer, encoding, pack, ending):
    lines = [b"y,x,note"] + [b"%d.5,%d,a" % (row % 3, row % 3) for row in range(50000)]
    trainer.write("train.csv", ending.join(lines))
    trainer.train(data={"ignore": "note"}, train=TRAIN)
    lines[45000] += b"\x81"
    trainer.write("bad.csv", pack(ending.join(lines)))
    config = trainer.config(data={"train": "bad.csv", "ignore": "note", "encoding": encoding}, train=TRAIN)
    setting = ["--set", f"data.encoding={encoding}"] if encoding else []
    for command in (["train", config], ["predict", "model.bin", "bad.csv", "-o", "out.csv", *setting]):
        message = trainer.error(*command, code=3)
        assert "line 45001 has the byte 0x81" in message and "data.encoding" in message
    assert not (trainer.folder / "out.csv").exists()


def test_an_unknown_name_and_a_contradicted_one_are_refused(trainer):
    trainer.write("train.csv", text_of(["ä", "ö", "ü"]).encode("utf-8-sig"))
    for name in ("klingon", "utf-8//IGNORE"):
        assert "iconv --list" in trainer.error("train", trainer.config(data={"encoding": name}), code=2)
    assert "byte-order mark of UTF-8" in trainer.error("train", trainer.config(data={"encoding": "cp1252"}), code=3)
