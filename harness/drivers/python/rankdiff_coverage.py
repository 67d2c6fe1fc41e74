"""Records which functions and lines of the framework's distributed code a rank runs.

The fork server says with `watch` where that code lies. A rank records nothing unless the harness asks for it.
Functions and lines are named "FILE:LINE", from the folder that holds the package.
"""

from __future__ import annotations

import cProfile
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import rankdiff_wire as wire

# Returns the code that has started to run since it was last called. It may repeat itself.
Source = Callable[[], list[CodeType]]

_root = ""
_prefixes: tuple[str, ...] = ()
_started: list[CodeType] = []
_seen_lines: set[str] = set()
_lines_file = -1


def watch(package: ModuleType, *parts: str) -> wire.Header:
    """`parts` are files and folders of the package. It returns what the build tells the harness of them."""
    global _root, _prefixes
    folder = Path(package.__file__ or "").parent
    _root = f"{folder.parent}/"
    _prefixes = tuple(f"{folder}/{part}" for part in parts)
    return {"source_root": str(folder.parent), "source_parts": [f"{folder.name}/{part}" for part in parts]}


def _on_start(code: CodeType, _offset: int) -> Any:
    _started.append(code)
    return sys.monitoring.DISABLE  # type: ignore[attr-defined, unused-ignore]


def _by_monitoring(monitoring: Any) -> Source:
    """Each function costs one callback, and then runs at full speed."""
    tool = next(number for number in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(number) is None)
    monitoring.use_tool_id(tool, "rankdiff")
    monitoring.register_callback(tool, monitoring.events.PY_START, _on_start)
    monitoring.set_events(tool, monitoring.events.PY_START)

    def take() -> list[CodeType]:
        codes = _started[:]
        del _started[: len(codes)]  # another thread may have added one
        return codes

    return take


def _by_profiling() -> Source:
    """Before Python 3.12. It sees only this thread, and every call costs, though far less than in Python."""
    profile = cProfile.Profile(subcalls=False, builtins=False)
    profile.enable()

    def take() -> list[CodeType]:
        profile.disable()
        codes = [entry.code for entry in profile.getstats() if isinstance(entry.code, CodeType)]
        profile.clear()
        profile.enable()
        return codes

    return take


class Functions:
    """The functions that this process enters from now on."""

    def __init__(self) -> None:
        monitoring = getattr(sys, "monitoring", None)
        self.take = _by_monitoring(monitoring) if monitoring else _by_profiling()
        self.told: set[tuple[str, int]] = set()

    def newly_entered(self) -> list[str]:
        """Those that no earlier call has returned."""
        new = {
            (code.co_filename, code.co_firstlineno)
            for code in self.take()
            if code.co_filename.startswith(_prefixes) and not code.co_name.startswith("<")
        } - self.told
        self.told |= new
        return [f"{file[len(_root) :]}:{line}" for file, line in new]


def _on_event(frame: FrameType, event: str, _argument: Any) -> Any:
    code = frame.f_code
    if not code.co_filename.startswith(_prefixes):
        return None
    line = code.co_firstlineno if event == "call" else frame.f_lineno
    place = f"{event} {code.co_filename[len(_root) :]}:{line}\n"
    if event in ("call", "line") and place not in _seen_lines:
        _seen_lines.add(place)
        os.write(_lines_file, os.fsencode(place))
    return _on_event


def trace_lines(path: str) -> None:
    """Adds "call FILE:LINE" and "line FILE:LINE" to the file as they first happen, so a crash loses none."""
    global _lines_file
    _lines_file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    threading.settrace(_on_event)
    sys.settrace(_on_event)


# They run inside the framework's calls, where a compiler of Python frames must leave them alone.
CALLBACKS = (_on_start.__code__, _on_event.__code__)
