"""The functions of a Python file, each with what it takes to tell whether it has changed."""

from __future__ import annotations

import ast
import pickle
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")  # the fields that can hold a statement


def first_line(node: Definition) -> int:
    """As its code object has it."""
    return min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])


def docstring_of(node: Definition | ast.ClassDef) -> list[ast.stmt]:
    return node.body[:1] if ast.get_docstring(node, clean=False) is not None else []


def definitions_in(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """With their dotted names, at any depth."""
    for child in (child for block in BLOCKS for child in getattr(node, block, ())):
        if isinstance(child, (*DEFINITIONS, ast.ClassDef)):
            if not isinstance(child, ast.ClassDef):
                yield prefix + child.name, child
            yield from definitions_in(child, f"{prefix}{child.name}.")
        else:
            yield from definitions_in(child, prefix)


class OnlyWhatRuns(ast.NodeTransformer):
    """Drops docstrings and annotations. A nested function counts by itself, so only its name stays."""

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, DEFINITIONS):
            return ast.Expr(ast.Name(node.name))
        if isinstance(node, ast.AnnAssign):
            return node.value and self.generic_visit(ast.Assign([node.target], node.value))
        if isinstance(node, ast.arg):
            return ast.arg(node.arg)
        if isinstance(node, ast.ClassDef):
            del node.body[: len(docstring_of(node))]
        return self.generic_visit(node)


@dataclass
class Function:
    file: str
    name: str
    node: Definition
    file_lines: list[str]

    @property
    def line(self) -> int:
        return first_line(self.node)

    def text(self) -> list[str]:
        return self.file_lines[self.line - 1 : self.node.end_lineno]

    def syntax(self) -> str:
        """Equal for functions that differ only in layout, comments, docstrings and annotations."""
        node = pickle.loads(pickle.dumps(self.node))  # a deep copy, and faster than copy.deepcopy
        del node.body[: len(docstring_of(node))]
        node.returns = None
        return ast.dump(OnlyWhatRuns().generic_visit(node))

    def own_lines(self) -> dict[int, str]:
        """By number and without their common indent. The docstring and nested functions are left out."""
        spans = [(part.lineno, part.end_lineno) for part in docstring_of(self.node)]
        spans += [(first_line(inner), inner.end_lineno) for _, inner in definitions_in(self.node)]
        lines = textwrap.dedent("\n".join(self.text())).split("\n")
        return {
            number: line
            for number, line in enumerate(lines, self.line)
            if not any(first <= number <= (last or first) for first, last in spans)
        }


def is_overload(node: Definition) -> bool:
    return any(ast.unparse(one).endswith("overload") for one in node.decorator_list)


def files_of(root: Path, parts: list[str]) -> list[str]:
    found = [file for part in parts for file in [root / part, *(root / part).rglob("*.py")]]
    return sorted(str(file.relative_to(root)) for file in found if file.is_file())


def functions_of(root: Path, file: str) -> list[Function]:
    """Raises SyntaxError. A file that is not there has none, and the stubs for type checkers never run."""
    if not (root / file).is_file():
        return []
    source = (root / file).read_bytes()
    lines = [line.decode(errors="replace") for line in source.splitlines()]
    return [
        Function(file, name, node, lines)
        for name, node in definitions_in(ast.parse(source, file))
        if not is_overload(node)
    ]
