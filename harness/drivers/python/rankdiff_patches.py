"""Tells the user's code from the framework's, and finds the functions that it has replaced."""

from __future__ import annotations

import ast
import hashlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

FRAMEWORK = ("torch", "torchao", "paddle")
# Their functions stand in torch's namespaces and tracebacks without any patch.
DEPENDENCIES = (
    *(
        "functorch",
        "torchgen",
        "typing_extensions",
        "sympy",
        "mpmath",
        "numpy",
        "networkx",
        "jinja2",
        "markupsafe",
    ),
    *(
        "decorator",
        "triton",
        "optree",
        "filelock",
        "fsspec",
        "tqdm",
        "setuptools",
        "packaging",
        "yaml",
        "tabulate",
        "dill",
    ),
)
STANDARD = sysconfig.get_path("stdlib")


def is_users(module: str, file: str) -> bool:
    in_standard = file.startswith(STANDARD) and "-packages" not in file[len(STANDARD) :]
    generated = file.startswith(("<", str(Path(__file__).parent)))
    return not (in_standard or generated or module.partition(".")[0] in FRAMEWORK + DEPENDENCIES)


def place_of(chain: list[BaseException]) -> str:
    """The innermost line of the user's code, in the first of the exceptions that passed through any."""
    for error in chain:
        if isinstance(error, SyntaxError) and error.filename:
            return f"{error.filename}:{error.lineno}"
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if is_users(frame.f_globals.get("__name__", ""), frame.f_code.co_filename):
                return f"{frame.f_code.co_filename}:{line}"
    return ""


def _framework_modules() -> dict[str, ModuleType]:
    return {
        name: module
        for name, module in sorted(sys.modules.items())
        if name.partition(".")[0] in FRAMEWORK and isinstance(module, ModuleType)
    }


def _attributes(name: str, module: ModuleType) -> Iterator[tuple[list[str], Any]]:
    """It reads dictionaries only, since some of torch's attributes warn or import when they are touched."""
    for key, value in list(vars(module).items()):
        yield [key], value
        if issubclass(type(value), type) and vars(value).get("__module__") == name:
            yield from (([key, member], item) for member, item in vars(value).items())


def _users_function(value: Any) -> FunctionType | None:
    for kind, field in ((staticmethod, "__func__"), (classmethod, "__func__"), (property, "fget")):
        if type(value) is kind:
            value = getattr(value, field)
    if type(value) is FunctionType and is_users(
        value.__globals__.get("__name__", ""), value.__code__.co_filename
    ):
        return value
    return None


def _source_hash(module: ModuleType, path: list[str]) -> str:
    """Of the definitions in the module's file, without docstrings and comment lines. Empty if it has none."""
    try:
        source = Path(vars(module)["__file__"]).read_text(encoding="utf-8")
        nodes: list[Any] = [ast.parse(source)]
    except (KeyError, TypeError, OSError, ValueError, SyntaxError):
        return ""
    for name in path:
        inner = [child for node in nodes for child in node.body]
        inner += [deeper for child in inner if isinstance(child, (ast.If, ast.Try)) for deeper in child.body]
        nodes = [child for child in inner if getattr(child, "name", None) == name]
    lines = source.split("\n")
    code = []
    for node in nodes:
        docstring = range(node.body[0].lineno, node.body[0].end_lineno + 1) if ast.get_docstring(node) else ()
        code += [lines[n - 1].strip() for n in range(node.lineno, node.end_lineno + 1) if n not in docstring]
    text = "\n".join(line for line in code if line and not line.startswith("#"))
    return hashlib.sha256(text.encode()).hexdigest()[:16] if text else ""


def replacements() -> list[dict[str, str]]:
    modules = _framework_modules()
    found: dict[FunctionType, dict[str, str]] = {}
    for name, module in modules.items():
        for path, value in _attributes(name, module):
            function = _users_function(value)
            if (
                function is None or function in found
            ):  # a package comes before the modules that import from it
                continue
            homes = [m for n, m in modules.items() if f"{n}.".startswith(f"{name}.") and path[0] in vars(m)]
            found[function] = {
                "name": ".".join([name, *path]),
                "place": f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}",
                "upstream": next(filter(None, (_source_hash(home, path) for home in homes)), ""),
            }
    return list(found.values())
