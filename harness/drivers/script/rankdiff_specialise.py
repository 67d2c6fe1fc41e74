"""Puts a case's values into a program, and drops the branches that the case does not take.

The name `case` always stands for the case. A function of the programs, and any other that takes `case`, is
copied for the constants that it is called with. docs/drivers.md says what this asks of a program.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping
from typing import Any

from rankdiff_library import PROGRAMS, Definition, Library, single_imports
from rankdiff_tidy import drop_unused_assignments
from rankdiff_trees import (
    NOT_KNOWN,
    assigned_name,
    assignment,
    bound_names,
    folded,
    has_calls,
    is_data,
    leaves_block,
    read_names,
    substituted,
    value_of,
)

NOTATION = "rankdiff_notation"
DECLARATIONS = "rankdiff_program"


class Script:
    """Collects the imports and the definitions that the specialised code refers to."""

    def __init__(self, library: Library, case: Mapping[str, Any], fallback: str) -> None:
        self.library, self.case = library, case
        self.fallback = fallback  # the module that has the names which another only declares
        self.imports: dict[str, ast.stmt] = {}
        self.definitions: dict[str, ast.stmt] = {}
        self.copied_names: set[str] = set()  # of the functions that were specialised
        self.copies: dict[tuple[Definition, str], ast.FunctionDef] = {}

    def find(self, module: str, name: str) -> Definition | None:
        return self.library.find(module, name) or self.library.find(self.fallback, name)

    def refer(self, found: Definition) -> ast.expr:
        node = found.node
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            self.imports[found.name] = node
        elif isinstance(node, ast.Assign) and is_program(found) and is_data(value_of(node.value)):
            return folded(node.value)
        elif isinstance(node, ast.FunctionDef) and is_specialised(found):
            return ast.Name(self.copy_of(found, {}).name, ast.Load())
        elif found.name not in self.definitions:
            self.definitions[found.name] = node  # it may refer to itself
            (self.definitions[found.name],) = Specialiser(self, found.module).block([copy.deepcopy(node)])
        return ast.Name(found.name, ast.Load())

    def copy_of(self, found: Definition, constants: Mapping[str, Any]) -> ast.FunctionDef:
        """The function for these values of some parameters. It takes those of the others that it reads."""
        key = found, repr(sorted(constants.items()))
        if key not in self.copies:
            function = self.body_of(found, constants)
            drop_unused_assignments(function)
            used = read_names(function.body)
            function.args.args = [parameter for parameter in function.args.args if parameter.arg in used]
            function.name = self.new_name(found.name)
            self.copies[key] = self.definitions[function.name] = function
            self.copied_names.add(function.name)
        return self.copies[key]

    def body_of(self, found: Definition, constants: Mapping[str, Any]) -> ast.FunctionDef:
        function = copy.deepcopy(found.node)
        assert isinstance(function, ast.FunctionDef)
        given = [assignment(name, ast.Constant(value)) for name, value in constants.items()]
        function.body = [*given, *function.body[bool(ast.get_docstring(function)) :]]
        function.args.args = [p for p in function.args.args if p.arg not in ("case", *constants)]
        function.args.defaults, function.decorator_list = [], []
        return Specialiser(self, found.module).visit_FunctionDef(function)

    def new_name(self, wanted: str) -> str:
        names = (f"{wanted.lstrip('_')}{number if number > 1 else ''}" for number in range(1, 10_000))
        return next(name for name in names if name not in self.definitions)


def node_of(item: Any) -> ast.expr:
    """An empty dict or list is there to be filled, and so is no constant."""
    return ast.Dict([], []) if item == {} else ast.List([], ast.Load()) if item == [] else ast.Constant(item)


def is_program(found: Definition) -> bool:
    return found.module.startswith(PROGRAMS) or found.module == NOTATION


def is_specialised(found: Definition) -> bool:
    node = found.node
    return isinstance(node, ast.FunctionDef) and (
        is_program(found) or any(parameter.arg == "case" for parameter in node.args.args)
    )


class Specialiser(ast.NodeTransformer):
    """Rewrites the code of one scope, in place."""

    def __init__(self, script: Script, module: str) -> None:
        self.script, self.module = script, module
        self.locals: set[str] = set()
        # The variables that hold a constant, or a dict of keyword arguments, at this point.
        self.known: dict[str, ast.Constant | ast.Dict] = {}

    def inner(self, node: ast.AST) -> Specialiser:
        scope = Specialiser(self.script, self.module)
        own = bound_names(ast.iter_child_nodes(node))
        scope.locals = self.locals | own
        scope.known = {name: value for name, value in self.known.items() if name not in own}
        return scope

    def global_at(self, node: ast.expr) -> Definition | None:
        is_global = isinstance(node, ast.Name) and node.id not in self.locals
        return self.script.find(self.module, getattr(node, "id", "")) if is_global else None

    # Expressions.

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        is_mutable = isinstance(node, (ast.List, ast.Dict, ast.Set))
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return folded(node) if isinstance(node, ast.expr) and is_read and not is_mutable else node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Store):
            self.known.pop(node.id, None)
            return node
        if node.id == "case":
            return ast.Constant(self.script.case)  # type: ignore[arg-type]
        if isinstance(value := self.known.get(node.id), ast.Constant):
            return value
        self.known.pop(node.id, None)  # a dict that is passed on may be changed
        found = self.global_at(node)
        return self.script.refer(found) if found else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_device_type = node.attr == "type" and getattr(node.value, "id", "") == "device"
        return ast.Constant(self.script.case["device"]) if is_device_type else self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if getattr(node.value, "id", "") == "case" and isinstance(node.slice, ast.Constant):  # for speed
            return ast.Constant(self.script.case.get(str(node.slice.value)))
        return self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        for i, part in enumerate(node.values):
            if isinstance(part, ast.FormattedValue):
                part.value = self.visit(part.value)
                text = value_of(ast.JoinedStr([part]))
                node.values[i] = part if text is NOT_KNOWN else ast.Constant(text)
        return folded(node)

    def visit_BoolOp(self, node: ast.BoolOp, is_test: bool = False) -> ast.expr:
        deciding = isinstance(node.op, ast.Or)
        kept: list[ast.expr] = []
        for source in node.values:
            value = self.test(source) if is_test else self.visit(source)
            if isinstance(value, ast.Constant) and bool(value.value) == deciding:
                kept = [value] if is_test else [*kept, value]
                break
            if not isinstance(value, ast.Constant) or (source is node.values[-1] and not (is_test and kept)):
                kept.append(value)
        return kept[0] if len(kept) == 1 else ast.BoolOp(node.op, kept)

    def test(self, node: ast.expr) -> ast.expr:
        return self.visit_BoolOp(node, True) if isinstance(node, ast.BoolOp) else folded(self.visit(node))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        test = self.test(node.test)
        if isinstance(test, ast.Constant):
            chosen: ast.expr = self.visit(node.body if test.value else node.orelse)
            return chosen
        return ast.IfExp(test, self.visit(node.body), self.visit(node.orelse))

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        node.body = self.inner(node).visit(node.body)
        return node

    def unrolled(self, node: Any) -> list[list[ast.expr]] | None:
        """The items of a comprehension over constants. One over a range stays, unless it folds."""
        loop = node.generators[0]
        source = self.visit(copy.deepcopy(loop.iter))
        values = value_of(source)
        if values is NOT_KNOWN or len(node.generators) > 1:
            return None
        items = []
        for value in values:
            scope = self.inner(node)
            scope.bind(loop.target, ast.Constant(value))
            tests = [scope.test(copy.deepcopy(test)) for test in loop.ifs]
            if not all(isinstance(test, ast.Constant) for test in tests):
                return None
            if all(map(value_of, tests)):
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                items.append([scope.visit(copy.deepcopy(part)) for part in parts])
        folds = all(is_data(value_of(item[-1])) for item in items)
        return items if folds or not isinstance(values, range) or len(items) < 2 else None

    def comprehension(self, node: Any) -> ast.AST:
        items = self.unrolled(node)
        if items is None:
            return self.inner(node).generic_visit(node)
        if isinstance(node, ast.DictComp):
            return ast.Dict([key for key, _ in items], [value for _, value in items])
        return ast.List([item for (item,) in items], ast.Load())

    visit_ListComp = visit_GeneratorExp = visit_DictComp = comprehension

    def visit_Call(self, node: ast.Call) -> ast.AST:
        found = self.global_at(node.func)
        arguments: list[ast.expr] = []
        for argument in map(self.visit, node.args):
            is_spread = isinstance(argument, ast.Starred) and isinstance(
                argument.value, (ast.Tuple, ast.List)
            )
            is_empty = isinstance(argument, ast.Starred) and value_of(argument.value) == ()
            arguments += argument.value.elts if is_spread else [] if is_empty else [argument]
        node.args, node.keywords = arguments, [one for given in node.keywords for one in self.spread(given)]
        if found and (found.module, found.name) == (DECLARATIONS, "written"):
            expression: ast.AST = self.visit(ast.parse(value_of(arguments[0]), mode="eval").body)
            return expression
        if found and is_specialised(found):
            return self.call_copy(found, node)
        node.func = self.visit(node.func)
        is_lookup = getattr(node.func, "id", "") == "getattr" and len(arguments) == 2
        if is_lookup and isinstance(arguments[1], ast.Constant):
            return ast.Attribute(arguments[0], str(arguments[1].value), ast.Load())
        return folded(node)

    def spread(self, keyword: ast.keyword) -> list[ast.keyword]:
        """`**options` as the keywords that it holds."""
        known = None if keyword.arg else self.known.get(getattr(keyword.value, "id", ""))
        value = known or self.visit(keyword.value)
        if not keyword.arg and isinstance(value, ast.Constant) and isinstance(items := value_of(value), dict):
            return [ast.keyword(name, ast.Constant(item)) for name, item in items.items()]
        if not keyword.arg and isinstance(value, ast.Dict) and all(value.keys):
            return [ast.keyword(value_of(k), item) for k, item in zip(value.keys, value.values) if k]
        return [ast.keyword(keyword.arg, value)]

    def call_copy(self, found: Definition, call: ast.Call) -> ast.expr:
        assert isinstance(found.node, ast.FunctionDef)
        names = [parameter.arg for parameter in found.node.args.args]
        given = dict(zip(reversed(names), reversed(found.node.args.defaults)))
        given.update(zip(names, call.args))
        given.update({str(keyword.arg): keyword.value for keyword in call.keywords})
        given.pop("case", None)
        values = {name: value_of(argument) for name, argument in given.items()}
        function = self.script.copy_of(found, {name: v for name, v in values.items() if is_data(v)})
        arguments = {parameter.arg: given[parameter.arg] for parameter in function.args.args}
        only, reads = function.body[0], read_names(function.body)
        is_repeated = any(
            has_calls(argument) and reads.count(name) > 1 for name, argument in arguments.items()
        )
        is_captured = bound_names(function.body) & set(read_names(arguments.values()))
        if isinstance(only, ast.Pass) and len(function.body) == 1:
            return ast.Constant(None)
        if isinstance(only, ast.Return) and not is_repeated and not is_captured:
            inlined: ast.expr = substituted(only.value or ast.Constant(None), arguments)
            return inlined
        return ast.Call(ast.Name(function.name, ast.Load()), list(arguments.values()), [])

    # Statements. Each method gives those that take the place of one.

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        done: list[ast.stmt] = []
        for statement in statements:
            made = self.visit(statement)
            done += made if isinstance(made, list) else [made]
            if done and leaves_block(done[-1]):
                break
        return done

    def forget(self, statements: list[ast.stmt]) -> None:
        inner = [
            node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.stmt)
        ]
        for name in bound_names(statements) | set(map(assigned_name, inner)):
            self.known.pop(name, None)

    def uncertain(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """For a block that may run any number of times."""
        self.forget(statements)
        done = self.block(statements)
        self.forget(done)
        return done

    def bind(self, target: ast.expr, value: ast.expr) -> list[ast.stmt]:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Constant):
            value = ast.Tuple(list(map(node_of, value_of(value))), ast.Load())
        can_split = not has_calls(value) and not bound_names([target]) & set(read_names([value]))
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and can_split:
            return [one for pair in zip(target.elts, value.elts) for one in self.bind(*pair)]
        statement = ast.Assign([target], value, lineno=0)
        options = self.known.get(assigned_name(statement))
        if isinstance(target, ast.Subscript) and isinstance(options, ast.Dict):
            target.slice = self.visit(target.slice)
            self.known.pop(assigned_name(statement))
            if isinstance(target.slice, ast.Constant):
                more = ast.Dict([*options.keys, target.slice], [*options.values, value])
                self.known[assigned_name(statement)] = more
        else:
            statement.targets = [self.visit(target)]
            if isinstance(target, ast.Name) and isinstance(value, (ast.Constant, ast.Dict)):
                self.known[target.id] = value
        return [statement]

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        if len(node.targets) > 1:
            self.generic_visit(node)
            return [node]
        statements = self.bind(node.targets[0], self.visit(node.value))
        vars(statements[-1])["comment"] = getattr(node, "comment", "")
        return statements

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return self.bind(node.target, self.visit(node.value)) if node.value else []

    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        found = self.global_at(node.value.func) if isinstance(node.value, ast.Call) else None
        if (
            found
            and found.module == DECLARATIONS
            and found.name != "written"
            and isinstance(node.value, ast.Call)
        ):
            return self.declaration(found.name, [value_of(self.visit(word)) for word in node.value.args])
        is_docstring = isinstance(node.value, ast.Constant)
        node.value = self.visit(node.value)
        return [node] if is_docstring or has_calls(node.value) else []

    def declaration(self, name: str, words: list[str]) -> list[ast.stmt]:
        """What a script does in place of a call of rankdiff_program."""
        text = ""
        if name == "absent":
            why = "the build lacks what the case needs" if words[0] is NOT_KNOWN else words[0]
            text = f"sys.exit(print({why!r}) or {self.script.case['code_if_absent']})"
        elif name == "refuses":
            text = "sys.exit(print('the build refuses the call') or 2)"
        elif name == "require" and self.script.case["code_if_absent"] == 2:
            owner, _, attribute = words[0].rpartition(".")
            lacks = f"not hasattr({owner}, {attribute!r})" if owner else "False"
            if words[1:]:
                lacks = f"not re.search(r'{words[1]}|\\*\\*', str(inspect.signature({words[0]})))"
            text = f"if {lacks}: sys.exit(2)"
        self.script.imports.update({m: ast.Import([ast.alias(m)]) for m in ("inspect", "re", "sys")})
        return self.block(ast.parse(text).body)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        self.script.imports.update(single_imports(node))
        return []

    visit_ImportFrom = visit_Import

    def visit_Return(self, node: ast.Return) -> ast.AST:
        is_results = node.value is not None and ast.unparse(node.value) in ("locals()", "None")
        return ast.Return(None) if is_results else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        node.test = self.test(node.test)
        if isinstance(node.test, ast.Constant):
            return self.block(node.body if node.test.value else node.orelse)
        node.body, node.orelse = self.uncertain(node.body), self.uncertain(node.orelse)
        return [node] if node.body or node.orelse else []

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        node.iter = self.visit(node.iter)
        values = value_of(node.iter)
        jumps = any(isinstance(inner, (ast.Break, ast.Continue)) for inner in ast.walk(node))
        if values is NOT_KNOWN or jumps or (isinstance(values, range) and len(values) > 1):
            self.forget([node])
            node.body = self.uncertain(node.body)
            return [node] if node.body else []
        done = []
        for value in values:
            done += self.bind(copy.deepcopy(node.target), ast.Constant(value))
            done += self.block(copy.deepcopy(node.body))
        return done

    def visit_While(self, node: ast.While) -> ast.stmt:
        self.forget([node])
        node.test, node.body = self.visit(node.test), self.uncertain(node.body)
        return node

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        """A context that does nothing is dropped."""
        items = [self.visit(item) for item in node.items]
        node.items = [item for item in items if not ast.unparse(item).endswith("nullcontext()")]
        node.body = self.block(node.body)
        return [node] if node.items else node.body

    def visit_Try(self, node: ast.Try) -> list[ast.stmt]:
        """One whose handlers only raise again is dropped."""
        node.body = self.uncertain(node.body)
        for handler in node.handlers:
            handler.type = handler.type and self.visit(handler.type)
            handler.body = self.uncertain(handler.body)
        node.orelse, node.finalbody = self.uncertain(node.orelse), self.uncertain(node.finalbody)
        handles = any(ast.unparse(handler.body[0]) != "raise" for handler in node.handlers if handler.body)
        return [node] if handles or node.orelse or node.finalbody else node.body

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        node.returns = None
        for parameter in ast.walk(node.args):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        node.decorator_list = list(map(self.visit, node.decorator_list))
        node.body = self.inner(node).block(node.body) or [ast.Pass()]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        node.bases = list(map(self.visit, node.bases))
        node.body = self.block(node.body)
        return node
