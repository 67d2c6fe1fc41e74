"""Which functions of one build's source are new or changed, compared with another's."""

from __future__ import annotations

import difflib
import filecmp
from collections import defaultdict
from pathlib import Path
from typing import Any

from rankdiff_functions import Function, files_of, functions_of


def code_lines(function: Function) -> dict[int, str]:
    stripped = {number: line.strip() for number, line in function.own_lines().items()}
    return {number: line for number, line in stripped.items() if line and not line.startswith("#")}


def changed_lines(old: Function | None, new: Function) -> list[int]:
    """Indentation does not count. Where lines were only removed, the next one stands for them."""
    before, after = code_lines(old) if old else {}, code_lines(new)
    numbers = list(after)
    matcher = difflib.SequenceMatcher(None, list(before.values()), list(after.values()), autojunk=False)
    changed = [
        number
        for tag, _, _, start, end in matcher.get_opcodes()
        if tag != "equal"
        for number in numbers[start : max(end, start + 1)] or numbers[-1:]
    ]
    return changed or numbers  # then the indentation is what changed


def diff_of(old: Function | None, new: Function) -> str:
    """Unified, with the numbers of the new file's lines."""
    before, after = list(old.own_lines().values()) if old else [], new.own_lines()
    numbers, texts = list(after), list(after.values())
    lines = []
    for group in difflib.SequenceMatcher(None, before, texts, autojunk=False).get_grouped_opcodes(3):
        lines.append(f"@@ line {numbers[min(group[0][3], len(numbers) - 1)]} @@")
        for tag, old_start, old_end, start, end in group:
            lines += [f"-{line}" for line in before[old_start:old_end] if tag != "equal"]
            lines += [f"{' ' if tag == 'equal' else '+'}{line}" for line in texts[start:end]]
    return "\n".join(lines)


def changed_functions(old_root: Path, new_root: Path, parts: list[str]) -> list[dict[str, Any]]:
    """By file and line. A function that has only moved to another file has not changed."""
    old_files, new_files = files_of(old_root, parts), files_of(new_root, parts)
    if not (old_files and new_files):
        raise FileNotFoundError(f"a build has no Python file in {', '.join(parts)} on this machine")
    files = sorted({*old_files, *new_files})
    _, unequal, on_one_side = filecmp.cmpfiles(old_root, new_root, files, shallow=False)
    files = sorted(unequal + on_one_side)
    olds: dict[str, list[Function]] = defaultdict(list)
    for file in files:
        for function in functions_of(old_root, file):
            olds[function.name].append(function)
    news = [function for file in files for function in functions_of(new_root, file)]
    staying = {(function.file, function.name) for function in news}

    changed = []
    for new in news:
        earlier = [old for old in olds[new.name] if old.file == new.file] or [
            old for old in olds[new.name] if (old.file, old.name) not in staying
        ]
        if any(old.text() == new.text() or old.syntax() == new.syntax() for old in earlier):
            continue
        # A property and its setter share a name.
        old = max(earlier, key=lambda one: len(set(one.text()) & set(new.text())), default=None)
        changed.append(
            {
                "file": new.file,
                "name": new.name,
                "line": new.line,
                "changed_lines": changed_lines(old, new),
                "diff": diff_of(old, new),
            }
        )
    return changed
