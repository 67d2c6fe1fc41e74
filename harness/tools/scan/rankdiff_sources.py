"""Finds the Python files under the given paths, and reads them into a project."""

from __future__ import annotations

import ast
import importlib.util
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from rankdiff_statements import Statements
from rankdiff_terms import Module, Project

LARGEST = 8 << 20  # the syntax tree takes a hundred times as much memory
NOT_THE_PROJECT = {".git", ".hg", ".tox", ".nox", "__pycache__", "site-packages", "dist-packages"}
MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}

Skipped = list[dict[str, str]]


def files_under(root: str, skipped: Skipped) -> Iterator[str]:
    """Links to folders come last, so that a file is named by its own path where it has one."""
    folders, links, seen = [root], list[str](), set()
    while folders or links:
        folder = folders.pop() if folders else links.pop(0)
        try:
            status = Path(folder).stat()
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError as error:
            skipped.append({"file": folder, "reason": f"it cannot be listed ({error.strerror})"})
            continue
        if folder != root and MARKS_OF_AN_ENVIRONMENT & {entry.name for entry in entries}:
            continue
        for entry in entries:
            if not os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises on some errors)
                if entry.name.endswith(".py"):
                    yield entry.path
            elif entry.name in NOT_THE_PROJECT:
                continue
            elif not entry.is_symlink():
                folders.append(entry.path)
            elif Path(entry).resolve() not in Path(root).resolve().parents:
                links.append(entry.path)


def list_files(path: str, skipped: Skipped) -> list[str]:
    if Path(path).is_dir():
        return list(files_under(path, skipped))
    if path.endswith(".py"):
        return [path]
    if not Path(path).is_file():
        return []
    try:  # a script may have any name
        with Path(path).open("rb") as file:
            first = file.readline(200)
    except OSError:
        return []
    return [path] if first.startswith(b"#!") and b"python" in first else []


def read_text(file: Path) -> str:
    size = file.stat().st_size
    if not file.is_file():
        raise ValueError("it is not a regular file")
    if size > LARGEST:
        raise ValueError(f"it is larger than {LARGEST >> 20} MiB")
    data = file.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", errors="replace").encode()
    if b"\0" in data:
        raise ValueError("it holds NUL bytes")
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):  # torch's names are ASCII in any encoding
        text = data.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
        return text.replace("\r\n", "\n").replace("\r", "\n")


def add_file(project: Project, file: str) -> str:
    """Returns why the file was left out, or nothing."""
    path = Path(os.path.abspath(file))  # noqa: PTH100 (a link keeps the name that it is imported by)
    is_package = path.name == "__init__.py"
    key = path.parent if is_package else path.with_suffix("")
    sites = len(project.sites)
    try:
        module = Module(str(key), file, read_text(path), is_package)
        Statements(project, module).read(ast.parse(module.text))
    except Exception as error:  # a later Python's syntax tree may hold anything
        del project.sites[sites:]
        return reason_for(error)
    project.modules[module.key] = module
    project.folders.update(map(str, key.parents))
    return ""


def reason_for(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"it cannot be read ({error.strerror})"
    if isinstance(error, SyntaxError):
        return f"Python {platform.python_version()} cannot parse it (line {error.lineno}: {error.msg})"
    if isinstance(error, (RecursionError, MemoryError)):
        return "it is nested too deeply"
    return str(error) if type(error) is ValueError else f"it could not be followed ({error!r})"


def read_project(files: list[str], skipped: Skipped) -> tuple[Project, int]:
    project, count, seen = Project(), 0, set()
    for file in files:
        real = os.path.realpath(file)
        if real in seen:
            continue
        seen.add(real)
        if reason := add_file(project, file):
            skipped.append({"file": file, "reason": reason})
        else:
            count += 1
    # The import path is not known, so anything that is not inside a package may be a top-level name.
    for key in sorted({*project.modules, *project.folders}):
        if str(Path(key).parent) not in project.modules:
            project.tops.setdefault(Path(key).name, []).append(key)
    return project, count
