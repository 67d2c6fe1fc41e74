"""Prints the folder, version and commit of this interpreter's torch, and the Python version, a line each."""

from __future__ import annotations

import importlib.util
import platform
import runpy
import sys
from pathlib import Path

spec = importlib.util.find_spec("torch")
if spec is None or spec.origin is None:
    sys.exit("it has no torch")
folder = Path(spec.origin).parent
facts = runpy.run_path(str(folder / "version.py"))
print(folder, facts["__version__"], facts.get("git_version") or "", platform.python_version(), sep="\n")
