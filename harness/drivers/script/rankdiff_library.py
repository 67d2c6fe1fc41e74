"""The driver's Python files, as the sources from which a script takes its definitions."""

from __future__ import annotations

import ast
import copy
import io
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass

PROGRAMS = "rankdiff_programs."


@dataclass(frozen=True)
class Definition:
    module: str
    name: str
    node: ast.stmt  # a function, a class, an assignment, or the import of this one name

    def __hash__(self) -> int:
        return hash((self.module, self.name))


def single_imports(statement: ast.Import | ast.ImportFrom) -> dict[str, ast.stmt]:
    """One statement for each name that this one binds."""
    singles: dict[str, ast.stmt] = {}
    for alias in statement.names:
        single = copy.copy(statement)
        single.names = [alias]
        singles[alias.asname or alias.name.partition(".")[0]] = single
    return singles


def parsed(source: str) -> ast.Module:
    """A statement of one line keeps the comment at its end, as the attribute `comment`."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string for token in tokens if token.type == tokenize.COMMENT}
    tree = ast.parse(source)
    for node in ast.walk(tree):
        is_one_line = isinstance(node, ast.stmt) and node.lineno == node.end_lineno
        comment = comments.get(getattr(node, "lineno", 0), "") if is_one_line else ""
        if comment and not comment.startswith(("# noqa", "# type:")):
            vars(node)["comment"] = comment
    return tree


class Library:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.sources = {path.removesuffix(".py").replace("/", "."): text for path, text in files.items()}
        self.tables: dict[str, dict[str, ast.stmt]] = {}

    def table(self, module: str) -> dict[str, ast.stmt]:
        if module not in self.tables:
            table = self.tables[module] = {}
            for node in parsed(self.sources[module]).body:
                if isinstance(node, (ast.Import, ast.ImportFrom)):
                    table.update(single_imports(node))
                elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                    table[node.name] = node
                elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                    table[node.targets[0].id] = node
        return self.tables[module]

    def find(self, module: str, name: str) -> Definition | None:
        """Follows imports between the driver's own files."""
        node = self.table(module).get(name)
        if isinstance(node, ast.ImportFrom):
            source = (PROGRAMS if node.level else "") + (node.module or "")
            if source in self.sources:
                return self.find(source, node.names[0].name)
        return Definition(module, name, node) if node else None
