"""Small operations on syntax trees."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# Calls without effects, which can be made while a script is written.
PURE_FUNCTIONS: dict[str, Any] = {
    function.__name__: function
    for function in (abs, all, any, bool, dict, enumerate, float, int, len, list, map, max, min, range)
}
PURE_FUNCTIONS.update(reversed=reversed, sorted=sorted, str=str, sum=sum, tuple=tuple, zip=zip)

NOT_KNOWN: Any = object()


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def read_names(nodes: Iterable[ast.AST]) -> list[str]:
    every = list(walk(nodes))
    updated = [node.target for node in every if isinstance(node, ast.AugAssign)]
    names = (node for node in every if isinstance(node, ast.Name))
    return [name.id for name in names if not isinstance(name.ctx, ast.Store) or name in updated]


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in walk(nodes):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.ExceptHandler)) and node.name:
            names.add(node.name)
    return names


def value_of(node: ast.expr) -> Any:
    """NOT_KNOWN unless the expression is made of constants and pure calls alone."""
    if isinstance(node, ast.Constant):
        return node.value
    if not set(read_names([node])) <= PURE_FUNCTIONS.keys() | bound_names([node]):
        return NOT_KNOWN
    try:
        return eval(ast.unparse(node), dict(PURE_FUNCTIONS))
    except Exception:  # it may stand in a branch that the ranks never take
        return NOT_KNOWN


def is_data(value: Any) -> bool:
    if isinstance(value, (list, tuple, dict)):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, (str, int, float))


def folded(node: ast.expr) -> ast.expr:
    value = value_of(node)
    is_power = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)  # 2**63 reads better as it is
    return ast.Constant(value) if is_data(value) and not is_power else node


def has_calls(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Call) for inner in ast.walk(node))


def leaves_block(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    exits = isinstance(call, ast.Call) and ast.unparse(call.func) == "sys.exit"
    return exits or isinstance(statement, (ast.Return, ast.Raise, ast.Continue, ast.Break))


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=0)


def substituted(node: Any, values: Mapping[str, ast.expr]) -> Any:
    """A copy with those names replaced. One that is assigned to needs a name as its value."""

    class Substitution(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            value = values.get(name.id, name)
            return ast.Name(value.id, name.ctx) if isinstance(value, ast.Name) else value

        def visit_ExceptHandler(self, handler: ast.ExceptHandler) -> ast.AST:
            if isinstance(value := values.get(handler.name or ""), ast.Name):
                handler.name = value.id
            return self.generic_visit(handler)

    return Substitution().visit(copy.deepcopy(node))


def blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Every list of statements within the node."""
    for inner in ast.walk(node):
        for field in ("body", "orelse", "finalbody"):
            block = getattr(inner, field, None)
            if isinstance(block, list) and block:
                yield block


def assigned_name(statement: ast.stmt) -> str:
    """`x` for `x = ...` and for `x[...] = ...`."""
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    target = target.value if isinstance(target, ast.Subscript) else target
    return target.id if isinstance(target, ast.Name) else ""
