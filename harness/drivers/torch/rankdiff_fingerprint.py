"""Tells whether a case of the user's was edited. It reads text, since syntax trees differ between Pythons."""

from __future__ import annotations

import ast
import functools
import hashlib
import inspect
import linecache
import sys
from collections.abc import Callable
from typing import Any

from rankdiff_patches import is_users


def digest_of(lines: list[str]) -> str:
    """Blank lines, comment lines and line ends do not count."""
    code = [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    return hashlib.sha256("\n".join(code).encode()).hexdigest()[:16]


def _span(statement: ast.stmt) -> range:
    first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    return range(first, (statement.end_lineno or first) + 1)


def _names_set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    changed = [node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store)]
    defined = {node.name for node in ast.walk(statement) if isinstance(node, (ast.FunctionDef, ast.ClassDef))}
    return defined | {name.id for node in changed for name in ast.walk(node) if isinstance(name, ast.Name)}


@functools.cache
def _statements_of(file: str) -> list[ast.stmt]:
    return ast.parse("".join(linecache.getlines(file))).body


def _project_file_of(value: object) -> str:
    module = value if inspect.ismodule(value) else sys.modules.get(getattr(value, "__module__", None) or "")
    file = getattr(module, "__file__", None) or ""
    is_in_project = module and file.endswith(".py") and "-packages/" not in file
    return file if module and is_in_project and is_users(module.__name__, file) else ""


def _modules_imported_by(statement: ast.stmt) -> list[object]:
    names = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [sys.modules.get(name) for name in names]


def fingerprint_of(function: Callable[..., Any]) -> str:
    """Of its definition, of what that names in its file, and of the project's files that those come from."""
    function = inspect.unwrap(function)
    file = function.__code__.co_filename
    statements = _statements_of(file)
    used = [statement for statement in statements if function.__code__.co_firstlineno in _span(statement)]
    names: set[str] = set()
    for statement in used:  # it grows on the way
        names |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        used.extend(other for other in statements if other not in used and _names_set_by(other) & names)
    # An import that gains a name for another case is no edit of this one.
    code = [statement for statement in used if not isinstance(statement, (ast.Import, ast.ImportFrom))]
    lines = [linecache.getline(file, line) for statement in code for line in _span(statement)]
    origins = [function.__globals__.get(name) for name in sorted(names)]
    origins += [module for statement in used for module in _modules_imported_by(statement)]
    for other in dict.fromkeys(map(_project_file_of, origins)):
        lines += linecache.getlines(other) if other not in ("", file) else []
    return digest_of(lines)
