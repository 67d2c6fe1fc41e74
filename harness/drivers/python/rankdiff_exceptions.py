"""Turns the exception that ended a program into the rank's reply."""

from __future__ import annotations

import dis
import re
import sys
import traceback
from pathlib import Path
from types import TracebackType

import rankdiff_wire as wire
from rankdiff_installation import required_modules
from rankdiff_patches import DEPENDENCIES, FRAMEWORK, place_of
from rankdiff_program import AbsentError
from rankdiff_refusal import is_refusal

OUR_FOLDER = str(Path(__file__).parent)
PROGRAMS_FOLDER = str(Path(OUR_FOLDER, "rankdiff_programs"))


def frames_of(error: BaseException) -> traceback.StackSummary:
    """Without columns. To mark them Python parses each line, which takes longer than most cases do."""
    walk = traceback.walk_tb(error.__traceback__)
    return traceback.StackSummary.from_list(
        [(f.f_code.co_filename, line, f.f_code.co_name, None) for f, line in walk]
    )


def traceback_of(error: BaseException) -> str:
    if hasattr(error, "exceptions"):  # a group, whose members have tracebacks too
        return "".join(traceback.format_exception(type(error), error, error.__traceback__, chain=False))
    lines = [*frames_of(error).format(), *traceback.format_exception_only(type(error), error)]
    return "Traceback (most recent call last):\n" + "".join(lines)


def chain_of(error: BaseException) -> list[BaseException]:
    """The exception and those that led to it, the earliest first."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) is not None and earlier not in chain:
        chain.append(earlier)
    return chain[::-1]


def package_behind(first: BaseException) -> str:
    """The package that could not be found or that raised, if it is not the framework."""
    if missing := re.search(r"No module named '(\w+)", str(first)):  # torch may pass on only the message
        is_standard = missing[1] in getattr(sys, "stdlib_module_names", ())
        return "python" if is_standard else "" if missing[1] in FRAMEWORK else missing[1]
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(first.__traceback__)]
    package: str = "".join(modules[-1:]).partition(".")[0]
    return package if package in DEPENDENCIES or package in required_modules() else ""


def report_of(error: BaseException) -> wire.Header:
    chain = chain_of(error)
    first = chain[0]
    frames = frames_of(first)
    message = str(first).lstrip("\n") or (f"in {frames[-1].name}" if frames else "")
    return {
        "cause": f"{type(first).__name__}: {message}",
        "origin": "".join(f"{f.name} ({Path(f.filename).name}:{f.lineno})" for f in frames[-1:]),
        "place": place_of(chain),
        "package": package_behind(first),
        "text": "\nThat exception led to this one:\n\n".join(map(traceback_of, chain)),
    }


def _steps(error: BaseException) -> list[tuple[str, str]]:
    """For each frame of the traceback, the outermost first: its file and the instruction that failed."""
    steps = []
    entry: TracebackType | None = error.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        steps.append((code.co_filename, dis.opname[code.co_code[entry.tb_lasti]]))
        entry = entry.tb_next
    return steps


def absence_behind(error: Exception) -> str:
    """What the build lacks, if the program said so or could not import a name of the framework."""
    if isinstance(error, AbsentError):
        return str(error)
    if isinstance(error, ImportError) and (error.name or "").partition(".")[0] in FRAMEWORK:
        ours = [instruction for file, instruction in _steps(error) if file.startswith(PROGRAMS_FOLDER)]
        if ours and ours[-1].startswith("IMPORT_"):
            return str(error).partition(" (")[0]
    return ""


def classified(error: Exception, in_call: bool) -> wire.Header:
    """`in_call` is false if the exception came before the call under test, which then cannot have refused."""
    file, instruction = _steps(error)[-1]
    is_ours = file.startswith(OUR_FOLDER) and instruction == "RAISE_VARARGS"
    outcome = "refused" if in_call and not is_ours and is_refusal(error) else "raised"
    reply = {"outcome": outcome, **report_of(error)}
    if in_call and isinstance(chain_of(error)[0], AttributeError):
        reply["missing_attribute"] = True
    if in_call and not file.startswith(OUR_FOLDER) and isinstance(chain_of(error)[0], IndexError):
        reply["bad_index"] = True
    return reply
