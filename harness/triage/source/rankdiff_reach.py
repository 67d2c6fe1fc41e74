"""Which functions of a build the user's code can lead to, going by the names that each function calls."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from pathlib import Path

from rankdiff_functions import Function, files_of, functions_of

USER_CASES = "your cases"


def place_of(function: Function) -> str:
    return f"{function.file}:{function.line}"


def names_of(function: Function) -> list[str]:
    """Those by which it is called. A class's name calls its constructor and its `forward`."""
    *owners, name = function.name.split(".")
    return owners[-1:] if name in ("__init__", "__new__", "__call__", "forward") else [name]


def called_by(function: Function) -> set[str]:
    callees = (node.func for node in ast.walk(function.node) if isinstance(node, ast.Call))
    return {getattr(callee, "id", "") or getattr(callee, "attr", "") for callee in callees}


def reached(root: Path, parts: list[str], calls: list[str], entered: list[str]) -> dict[str, str]:
    """For each "FILE:LINE" that is reached, the name in `calls` that leads to it, or else USER_CASES.

    `entered` are the functions that the user's cases ran. A name leads to the functions of that name in the
    caller's file, or else to the only one that there is. So a call of `.wait()` on some object leads nowhere.
    """
    functions = [function for file in files_of(root, parts) for function in functions_of(root, file)]
    by_name: dict[str, list[Function]] = defaultdict(list)
    for function in functions:
        for name in names_of(function):
            by_name[name].append(function)

    def only(name: str) -> list[Function]:
        owners = {(function.file, function.name.rpartition(".")[0]) for function in by_name[name]}
        return by_name[name] if len(owners) == 1 else []

    def public(name: str) -> list[Function]:
        return [one for one in by_name[name] if one.name.partition(".")[0] == name] or only(name)

    ran = set(entered)
    queue = deque((function, name) for name in calls for function in public(name))
    queue += ((function, USER_CASES) for function in functions if place_of(function) in ran)
    origins: dict[str, str] = {}
    while queue:
        function, origin = queue.popleft()
        if place_of(function) in origins:
            continue
        origins[place_of(function)] = origin
        for name in sorted(called_by(function)):
            nearby = [other for other in by_name[name] if other.file == function.file]
            queue += ((callee, origin) for callee in nearby or only(name))
    return origins
