"""Writes what this interpreter has installed, as JSON. It imports none of it.

Its arguments are the file to write, and the packages whose modules are wanted.
"""

from __future__ import annotations

import importlib.metadata
import importlib.util
import json
import re
import site
import sys
from pathlib import Path
from typing import Any

FRAMEWORK = ("torch", "torchao", "paddle")


def modules_of(package: importlib.metadata.Distribution) -> list[str]:
    tops = {file.parts[0].partition(".")[0] for file in package.files or [] if file.suffix in (".py", ".so")}
    return sorted(filter(str.isidentifier, tops))


def is_copy_of_a_folder(package: importlib.metadata.Distribution) -> bool:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    return "dir_info" in origin and not origin["dir_info"].get("editable")


def packages(detailed: tuple[str, ...]) -> dict[str, Any]:
    """By their normalised names. Of two with one name, the first on the path is the one that is imported."""
    found: dict[str, Any] = {}
    for package in importlib.metadata.distributions():
        metadata = package.metadata
        if not metadata or "Name" not in metadata or "Version" not in metadata:
            continue  # what an interrupted install left
        name = re.sub(r"[-_.]+", "-", metadata["Name"]).lower()
        entry = {
            "version": metadata["Version"],
            "needs": metadata.get_all("Requires-Dist") or [],
            "modules": modules_of(package) if name in detailed else [],
            "is_copy_of_a_folder": is_copy_of_a_folder(package),
        }
        found.setdefault(name, entry)
    return found


def main(answer_file: str, *detailed: str) -> None:
    sites = {*site.getsitepackages(), site.getusersitepackages()}
    specs = {name: importlib.util.find_spec(name) for name in FRAMEWORK}
    inventory = {
        "python": sys.version,
        "path_file": "".join(
            f"import site; site.addsitedir({each!a})\n" for each in sys.path if each in sites
        ),
        "framework": {name: ascii(spec.origin) for name, spec in specs.items() if spec and spec.origin},
        "packages": packages(detailed),
    }
    Path(answer_file).write_text(json.dumps(inventory))


if __name__ == "__main__":
    main(*sys.argv[1:])
