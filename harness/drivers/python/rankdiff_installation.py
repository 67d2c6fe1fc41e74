"""What tells one installation of a framework from another of the same version."""

from __future__ import annotations

import functools
import hashlib
import json
import sys
from pathlib import Path

import rankdiff_wire as wire
from rankdiff_patches import DEPENDENCIES, FRAMEWORK, is_users


@functools.cache
def required_modules() -> dict[str, str]:
    """The version behind each top-level module that the config's `requirements` asked for."""
    record = Path(sys.prefix, "rankdiff-modules.json")
    return dict(json.loads(record.read_text(encoding="utf-8"))) if record.exists() else {}


def describe() -> wire.Header:
    """Goes by the modules that are loaded. The user's count by their contents, wherever they lie."""
    installation, loaded_code = hashlib.sha256(sys.prefix.encode(errors="replace")), hashlib.sha256()
    dependencies = {name: version for name, version in required_modules().items() if name not in DEPENDENCIES}
    for name, module in sorted(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        file = Path(attributes.get("__file__") or "")
        if not (file.is_absolute() and file.is_file()):
            continue
        if name in DEPENDENCIES and "__version__" in attributes and name != "functorch":
            dependencies[name] = str(attributes["__version__"])
        if name.partition(".")[0] in FRAMEWORK:
            installation.update(f"{name} {file.stat().st_size} {file.stat().st_mtime_ns}".encode())
        elif is_users(name, str(file)):
            (installation if "-packages/" in str(file) else loaded_code).update(file.read_bytes())
    return {
        "installation": installation.hexdigest(),
        "loaded_code": loaded_code.hexdigest()[:16],
        "dependencies": dependencies,
    }
