"""The source keeps to the table of folders in docs/architecture.md."""

import re
from pathlib import PurePath

import pytest


def allowed_includes(root):
    """{folder: the folders that it may include}."""
    rows = re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", (root / "docs/architecture.md").read_text(), re.MULTILINE)
    by_name = {PurePath(folder).name: folder for folder, _ in rows}
    allowed = {}
    for folder, cell in rows:
        entries = [by_name[name] for name in re.findall(r"`(\w+)`", cell)]
        # An entry stands above the rows that name it, so there can be no cycle.
        inherited = set().union(*(allowed[entry] for entry in entries))
        allowed[folder] = {folder, "shaders/common/", *entries, *(() if "only" in cell else inherited)}
        if not folder.startswith("shaders/"):
            allowed[folder].add("engine/base/")
    return allowed


def sources(root, *folders):
    paths = [path for folder in folders for path in sorted((root / folder).rglob("*"))]
    return {
        path.relative_to(root).as_posix(): path.read_text()
        for path in paths
        if path.suffix in (".h", ".cpp", ".comp", ".glsl")
    }


def forbidden_includes(root, files):
    allowed = allowed_includes(root)

    def folder_of(path):
        return max((folder for folder in allowed if path.startswith(folder)), key=len, default=None)

    found = []
    for path, text in files.items():
        assert folder_of(path), f"the table has no row for {path}"
        for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', text, re.MULTILINE):
            if mark == "<" and not folder_of(name):
                continue
            # Shaders may also name files from their own folder.
            places = [root / name, (root / path).parent / name, root / "shaders" / name]
            target = next((place.resolve().relative_to(root) for place in places if place.exists()), None)
            if target and folder_of(target.as_posix()) not in allowed[folder_of(path)]:
                found.append(f"{path} includes {name}")
    return found


def test_folders_include_only_what_the_table_allows(root):
    assert forbidden_includes(root, sources(root, "app", "engine", "shaders")) == []


@pytest.mark.parametrize(
    ("path", "name", "is_allowed"),
    [
        ("engine/boost/x.cpp", '"engine/model/model.h"', True),
        ("engine/model/x.cpp", '"engine/boost/backend.h"', False),
        ("engine/report/x.cpp", "<engine/job/commands.h>", False),
        ("engine/report/x.cpp", '"../job/commands.h"', False),
        ("app/x.cpp", '"engine/job/commands.h"', True),
        ("app/x.cpp", '"engine/model/model.h"', False),
        ("shaders/common/x.h", '"engine/base/error.h"', False),
    ],
)
def test_table_is_read_as_it_is_meant(root, path, name, is_allowed):
    assert (forbidden_includes(root, {path: f"#include {name}"}) == []) == is_allowed


def test_new_threads_join_their_job(root):
    """A thread that does not would warn past --strict and the metrics file."""
    starts = re.compile(r"std::launch::async|std::j?thread[ ({]|<std::j?thread>")
    files = sources(root, "engine")
    for path, text in files.items():
        if starts.search(text):
            assert "in_this_job(" in text + files.get(path.removesuffix(".h") + ".cpp", ""), path
