"""Checks that the named C++ files include only what rooms.txt allows. Tests may include anything."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LINES = Path(__file__).with_name("rooms.txt").read_text().splitlines()
ROOMS = [Path(line) for line in LINES if line and not line.startswith("#")]


def room_of(file: Path) -> Path | None:
    return next((folder for folder in file.parents if folder in ROOMS), None)


def complaints_about(file: Path) -> Iterator[str]:
    own = room_of(file)
    if own is None:
        yield f"{file}: its folder is not in ci/rooms.txt"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        included = re.match(r'#include "(.+)"', line)
        other = room_of(Path(included[1])) if included else None
        if other is not None and ROOMS.index(other) > ROOMS.index(own):
            yield f"{file}:{number}: {own} may not include from {other}, which comes later in ci/rooms.txt"


if __name__ == "__main__":
    sources = [Path(name) for name in sys.argv[1:] if not name.endswith("_test.cpp")]
    sys.exit("\n".join(text for file in sources for text in complaints_about(file)) or None)
