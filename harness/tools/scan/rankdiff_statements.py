"""Reads a module's imports, assignments and definitions into the project."""

from __future__ import annotations

import ast
from collections import deque

from rankdiff_expressions import Scope, last_name
from rankdiff_flow import Flow
from rankdiff_signatures import EITHER, ONLY_KEYWORD, ONLY_POSITIONAL, STAR, STARS, UNSPELLED, Parameter
from rankdiff_terms import ANYTHING, NEVER, NONE, Class, Function, Guard, Module, Project, Term

SKIPS_WHEN = {"skipIf": True, "skipif": True, "skipUnless": False}


def parameters_of(node: ast.arguments) -> list[tuple[ast.arg, int, ast.expr | None]]:
    slots = [(each, ONLY_POSITIONAL) for each in node.posonlyargs] + [(each, EITHER) for each in node.args]
    defaults: list[ast.expr | None] = [None] * (len(slots) - len(node.defaults))
    found = [(each, kind, default) for (each, kind), default in zip(slots, [*defaults, *node.defaults])]
    found += [(node.vararg, STAR, None)] if node.vararg else []
    found += [(each, ONLY_KEYWORD, default) for each, default in zip(node.kwonlyargs, node.kw_defaults)]
    return found + ([(node.kwarg, STARS, None)] if node.kwarg else [])


class Statements(Flow):
    def __init__(self, project: Project, module: Module) -> None:
        super().__init__(project, module)
        self.annotations_run = Term("eager_annotations")
        # A body is read after the scope round it, since it sees the names that are bound after it.
        self.bodies: deque[tuple[list[ast.stmt], Scope, Guard]] = deque()

    def read(self, tree: ast.Module) -> None:
        self.block(tree.body)
        self.module.names = self.scope.names
        while self.bodies:
            body, self.scope, self.guard = self.bodies.popleft()
            self.left = False
            self.block(body)
            if self.scope.function and not self.left:
                self.scope.function.returns.append((self.guard, NONE))

    def bind(self, name: str, term: Term) -> None:
        self.scope.names[name] = term
        if name in self.scope.declared_global:
            self.module.rebound.setdefault(name, []).append(Term("stored", term, self.guard))

    def on_global(self, node: ast.Global) -> None:
        self.scope.declared_global.update(node.names)

    def on_import(self, node: ast.Import) -> None:
        for alias in node.names:
            top, *steps = alias.name.split(".")
            self.note("import", Term("import", self.module, alias.name, 0), "", node)
            term = Term("import", self.module, alias.name if alias.asname else top, 0)
            self.bind(alias.asname or top, term)
            for step in (top, *steps):
                self.project.imports[step].add(self.guard)

    def on_importfrom(self, node: ast.ImportFrom) -> None:
        source = Term("import", self.module, node.module or "", node.level)
        for step in (node.module or "").split("."):
            self.project.imports[step].add(self.guard)
        for alias in node.names:
            if alias.name == "*":
                self.note("import", source, "", node)
                self.module.stars.append(source)
                continue
            if (node.module, alias.name) == ("__future__", "annotations"):
                self.annotations_run = NEVER
            self.note("import", source, alias.name, alias if hasattr(alias, "lineno") else node)
            self.bind(alias.asname or alias.name, Term("attribute", source, alias.name))
            self.project.imports[alias.name].add(self.guard)

    def assign(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
        elif isinstance(target, ast.Attribute):
            self.store(self.visit(target.value), target.attr, value, target)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for index, element in enumerate(target.elts):
                if isinstance(element, ast.Starred):
                    value = Term("pure", "other", [value])
                    self.assign(element.value, value)
                elif (
                    value.op == "pure" and value.args[0] == "Tuple" and len(value.args[1]) == len(target.elts)
                ):
                    self.assign(element, value.args[1][index])
                else:
                    self.assign(element, Term("item", value, Term("constant", index)))
        else:
            self.visit(target)

    def on_assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def on_namedexpr(self, node: ast.NamedExpr) -> Term:
        value = self.visit(node.value)
        self.assign(node.target, value)
        return value

    def on_annassign(self, node: ast.AnnAssign) -> None:
        declared = self.annotation(node.annotation, NEVER if self.scope.function else self.annotations_run)
        if self.scope.cls and not self.scope.function and isinstance(node.target, ast.Name):
            self.scope.cls.fields.setdefault(node.target.id, []).append(declared)
        if node.value:
            self.assign(node.target, Term("declared", self.visit(node.value), declared))
        elif not self.scope.cls or self.scope.function:
            self.assign(node.target, declared)

    def on_augassign(self, node: ast.AugAssign) -> None:
        target = node.target
        before = self.look_up(target.id) if isinstance(target, ast.Name) else self.visit(target)
        after = self.pure(node.op, before, self.visit(node.value))
        if isinstance(target, ast.Name):
            self.bind(target.id, after)
        elif before.op == "attribute" and self.scope.cls and before.args[1] in self.scope.cls.fields:
            self.scope.cls.fields[before.args[1]].append(ANYTHING)

    def define(
        self, name: str, arguments: ast.arguments, body: list[ast.stmt], decorators: set[str]
    ) -> Function:
        owner = None if self.scope.function else self.scope.cls
        self.project.defined.add(name)
        signature: list[Parameter] = []
        function = Function(name, signature, {}, {}, decorators, ANYTHING)
        for argument, kind, default in parameters_of(arguments):
            declared = self.annotation(argument.annotation, self.annotations_run)
            if kind in (STAR, STARS):
                keys = ANYTHING if kind == STARS else None
                declared = Term("collection", declared, keys, ANYTHING)
            elif owner and not signature and "staticmethod" not in decorators:
                of_class = "classmethod" in decorators or name in ("__new__", "__init_subclass__")
                declared = Term("defined", owner) if of_class else Term("instance", Term("defined", owner))
            signature.append((argument.arg, kind, UNSPELLED if default else None))
            function.parameters[argument.arg] = Term("parameter", declared)
            if default:
                function.defaults[argument.arg] = self.visit(default)
        scope = Scope(self.scope, dict(function.parameters), function, owner)
        guard = Guard("class", owner, self.guard) if owner else self.guard
        self.bodies.append((body, scope, Guard("def", function, guard)))
        return function

    def decorate(self, decorators: list[ast.expr]) -> None:
        for decorator in decorators:
            term = self.visit(decorator)
            if isinstance(decorator, ast.Call) and term.op == "call" and term.args[1]:
                skips = SKIPS_WHEN.get(last_name(decorator.func))
                if skips is not None:
                    self.assume(term.args[1][0], not skips)

    def on_functiondef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        guard = self.guard
        self.decorate(node.decorator_list)
        function = self.define(node.name, node.args, node.body, set(map(last_name, node.decorator_list)))
        function.annotation = self.annotation(node.returns, self.annotations_run)
        function.lazy = isinstance(node, ast.AsyncFunctionDef)
        if self.scope.cls and not self.scope.function:
            self.note("method", Term("defined", self.scope.cls), node.name, node, function)
        if not function.decorators & {"setter", "deleter"}:
            self.bind(node.name, Term("defined", function))
        self.guard = guard

    on_asyncfunctiondef = on_functiondef

    def on_lambda(self, node: ast.Lambda) -> Term:
        return Term("defined", self.define("<lambda>", node.args, [ast.Return(node.body)], set()))

    def on_classdef(self, node: ast.ClassDef) -> None:
        scope, guard, left = self.scope, self.guard, self.left
        self.decorate(node.decorator_list)
        bases = [self.visit(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases]
        for keyword in node.keywords:
            self.visit(keyword.value)
        cls = Class(node.name, bases, bool(node.decorator_list))
        self.project.defined.add(node.name)
        self.note("class", Term("defined", cls), node.name, node)
        self.scope = Scope(scope, cls=cls)
        self.block(node.body)
        cls.names = self.scope.names
        self.project.members.update(cls.names, cls.fields)
        self.scope, self.guard, self.left = scope, guard, left
        self.bind(node.name, Term("defined", cls))
