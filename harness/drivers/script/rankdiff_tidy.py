"""Shortens specialised code without changing what it does."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping

from rankdiff_trees import (
    assigned_name,
    assignment,
    blocks_of,
    bound_names,
    has_calls,
    read_names,
    substituted,
)


def drop_unused_assignments(function: ast.FunctionDef) -> None:
    """Of values whose making has no effect, and of keyword arguments that have gone into their call."""
    while True:
        statements = [statement for block in blocks_of(function) for statement in block]
        reads = read_names([function])
        options = {assigned_name(s) for s in statements if isinstance(getattr(s, "value", None), ast.Dict)}
        options.discard("")  # of a dict that is returned
        for statement in statements:
            if assigned_name(statement) in options and ast.unparse(statement).partition(" = ")[0][-1] == "]":
                reads.remove(assigned_name(statement))
        unused = [
            statement
            for statement in statements
            if (name := assigned_name(statement))
            and len(getattr(statement, "targets", [])) == 1
            and name not in reads
            and (name in options or not has_calls(statement))
        ]
        if not unused:
            return
        for block in list(blocks_of(function)):
            block[:] = [statement for statement in block if statement not in unused] or [ast.Pass()]


def _call_of(statement: ast.stmt) -> tuple[str, list[ast.expr]]:
    """The function that gives the statement its whole value, and the arguments."""
    call = statement.value if isinstance(statement, (ast.Assign, ast.Expr, ast.Return)) else None
    return (getattr(call.func, "id", ""), call.args) if isinstance(call, ast.Call) else ("", [])


def _in_place_of(statement: ast.stmt, function: ast.FunctionDef, taken: set[str]) -> list[ast.stmt] | None:
    """The function's body, or None if it returns from the middle."""
    *body, last = (
        function.body if isinstance(function.body[-1], ast.Return) else [*function.body, ast.Return()]
    )
    nested = [node for one in body for node in ast.walk(one) if isinstance(node, ast.FunctionDef)]
    returns = [
        sum(isinstance(node, ast.Return) for s in part for node in ast.walk(s)) for part in (body, nested)
    ]
    if returns[0] > returns[1]:
        return None
    arguments = _call_of(statement)[1]
    target = assigned_name(statement)
    own = bound_names(function.body)
    values: dict[str, ast.expr] = {}
    made: list[ast.stmt] = []
    for parameter, argument in zip(function.args.args, arguments):
        is_simple = isinstance(argument, ast.Name) and (parameter.arg not in own or argument.id == target)
        if is_simple:
            values[parameter.arg] = argument
        else:
            own.add(parameter.arg)
            made.append(assignment(parameter.arg, argument))
    free = taken - ({target} - set(read_names(arguments)))
    variables = {n.id for s in (*made, *body) for n in ast.walk(s) if isinstance(n, ast.Name)}
    parameters = {n.arg for s in body for n in ast.walk(s) if isinstance(n, ast.arg)}
    for name in sorted(own & free - values.keys()):
        if name in parameters or name in {one.name for one in nested}:
            return None
        if name in variables:
            numbered = (f"{name}{i}" for i in range(2, 10_000))
            values[name] = ast.Name(next(new for new in numbered if new not in taken | own))
    for one in made:
        assert isinstance(one, ast.Assign)
        one.targets = [substituted(one.targets[0], values)]
    made += [substituted(one, values) for one in body]
    result = substituted(getattr(last, "value", None) or ast.Constant(None), values)
    vars(statement)["value"] = result
    is_idle = ast.unparse(statement) == f"{target} = {target}"
    return (
        made if is_idle or (isinstance(statement, ast.Expr) and not has_calls(result)) else [*made, statement]
    )


def reachable(definitions: Mapping[str, ast.stmt], roots: Collection[str]) -> list[str]:
    """In the order in which a reader meets them."""
    names = list(roots)
    for name in names:
        node = definitions[name]
        new = [one for one in dict.fromkeys(read_names([node])) if one in definitions and one not in names]
        own = bound_names([node]) if new else set()
        names += [one for one in new if one not in own]
    return names


def inline_single_calls(
    definitions: Mapping[str, ast.stmt], roots: list[str], movable: Collection[str]
) -> None:
    """Moves the body of each function that is called once to the place of that call."""
    for caller in reversed(reachable(definitions, roots)):
        function = definitions[caller]
        blocks = list(blocks_of(function))
        may_inline = any(_call_of(statement)[0] in movable for block in blocks for statement in block)
        reads = read_names(definitions[name] for name in reachable(definitions, roots)) if may_inline else []
        for block in blocks:
            for statement in list(block):
                name = _call_of(statement)[0]
                callee = definitions.get(name)
                if name in movable and reads.count(name) == 1 and isinstance(callee, ast.FunctionDef):
                    taken = bound_names([function]) | set(read_names([function]))
                    body = _in_place_of(statement, callee, taken)
                    at = block.index(statement)
                    block[at : at + 1] = [statement] if body is None else body
            block[:] = [one for one in block if not isinstance(one, ast.Pass)] or [ast.Pass()]
        if isinstance(function, ast.FunctionDef):
            drop_unused_assignments(function)
