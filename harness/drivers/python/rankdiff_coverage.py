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

MONITORING: Any = getattr(sys, "monitoring", None)

_root = ""
_prefixes: tuple[str, ...] = ()
_started: list[CodeType] = []
_lines_run: list[tuple[str, int]] = []
_line_tool: int | None = None  # set if lines are recorded too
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
    if _line_tool is not None and code.co_filename.startswith(_prefixes):
        MONITORING.set_local_events(_line_tool, code, MONITORING.events.LINE)
    return MONITORING.DISABLE


def _on_line(code: CodeType, line: int) -> Any:
    _lines_run.append((code.co_filename, line))
    return MONITORING.DISABLE


def _by_monitoring(with_lines: bool) -> Source:
    """Each function or line costs one callback, and then runs at full speed."""
    global _line_tool
    tool = next(number for number in (4, 3, 5, 2, 1, 0) if MONITORING.get_tool(number) is None)
    _line_tool = tool if with_lines else None
    MONITORING.use_tool_id(tool, "rankdiff")
    MONITORING.register_callback(tool, MONITORING.events.LINE, _on_line)
    MONITORING.register_callback(tool, MONITORING.events.PY_START, _on_start)
    MONITORING.set_events(tool, MONITORING.events.PY_START)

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
    """The functions that this process enters from now on; on request also their lines, as "FILE:+LINE"."""

    def __init__(self, with_lines: bool) -> None:
        self.take = _by_monitoring(with_lines) if MONITORING else _by_profiling()
        self.told: set[tuple[str, int]] = set()

    def newly_entered(self) -> list[str]:
        """Those that no earlier call has returned."""
        new = {
            (code.co_filename, code.co_firstlineno)
            for code in self.take()
            if code.co_filename.startswith(_prefixes) and not code.co_name.startswith("<")
        } - self.told
        self.told |= new
        lines = [_lines_run.pop() for _ in range(len(_lines_run))]
        return [
            *(f"{file[len(_root) :]}:{line}" for file, line in new),
            *(f"{file[len(_root) :]}:+{line}" for file, line in lines),
        ]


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
CALLBACKS = (_on_start.__code__, _on_line.__code__, _on_event.__code__)
