#!/usr/bin/env python3
"""Keeps a bundled C++ runtime, and the x86-64 files that use it, apart from the system's runtime in the same process.

Usage: isolate_runtime.py FILE..
The loader gives a *unique* symbol one definition in a process, whatever its version. Two runtimes would then share the
numbers of their locale facets, and crash. So those symbols become ordinary ones, and the runtime's symbol versions get
names of their own. auditwheel, which goes by those names alone, then sees no demand on the system's runtime either.
"""

import struct
import sys
from pathlib import Path

# Of equal length, so that nothing in the file moves.
VERSIONS = {b"GLIBCXX_3.4": b"TRAINER_3.4", b"CXXABI_1.3": b"OWNABI_1.3"}
SHT_DYNSYM, STB_GLOBAL, STB_GNU_UNIQUE, SYMBOL_BYTES = 11, 1, 10, 24


def isolate(path: Path) -> None:
    elf = bytearray(path.read_bytes())
    first, step, count = struct.unpack_from("<Q10xHH", elf, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", elf, first + step * number) for number in range(count)]
    for kind, offset, size, link in sections:
        if kind != SHT_DYNSYM:
            continue
        for info in range(offset + 4, offset + size, SYMBOL_BYTES):
            if elf[info] >> 4 == STB_GNU_UNIQUE:
                elf[info] = STB_GLOBAL << 4 | elf[info] & 15
        names = slice(sections[link][1], sections[link][1] + sections[link][2])
        for usual, own in VERSIONS.items():
            elf[names] = elf[names].replace(usual, own)
    path.write_bytes(elf)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        isolate(Path(name))
