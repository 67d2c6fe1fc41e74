"""Turns expressions into terms, and notes the sites in them."""

from __future__ import annotations

import ast
import builtins
from dataclasses import dataclass, field
from typing import Any, Callable

from rankdiff_terms import (
    ANYTHING,
    LIBRARIES,
    NEVER,
    NEVER_TORCH,
    NONE,
    Class,
    Function,
    Guard,
    Module,
    Project,
    Site,
    Term,
)

Names = dict[str, Term]
# The containers that an annotation may name, in lower case.
MAPPINGS = {"defaultdict", "dict", "mapping", "mutablemapping", "ordereddict"}
COLLECTIONS = {
    "abstractset",
    "asynciterable",
    "asynciterator",
    "collection",
    "deque",
    "frozenset",
    "iterable",
    "iterator",
    "list",
    "mutablesequence",
    "sequence",
    "set",
}
REGISTERS = ("register_buffer", "register_parameter", "add_module")
TAKE_NAMES_AS_TEXT = {"getattr", "setattr", "__setattr__", "import_module", "patch", "object", *REGISTERS}


@dataclass
class Scope:
    outer: Scope | None
    names: Names = field(default_factory=dict)
    function: Function | None = None
    cls: Class | None = None  # the class that this is the body of, or a method of
    declared_global: set[str] = field(default_factory=set)


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def text_of(term: Term) -> str:
    return term.args[0] if term.op == "constant" and isinstance(term.args[0], str) else ""


def dotted_name_in(term: Term) -> str:
    return text_of(term) if all(map(str.isidentifier, text_of(term).split("."))) else ""


def is_torch(dotted: str) -> bool:
    return dotted.partition(".")[0] in LIBRARIES


class Expressions:
    def __init__(self, project: Project, module: Module) -> None:
        self.project, self.module = project, module
        self.scope = Scope(None)
        self.guard = Guard("module", module, None)
        self.globals: Names = {}
        self.tuples: set[Term] = set()  # unlike a list, each keeps its length
        self.handlers: dict[type, Callable[[Any], Any]] = {}

    def visit(self, node: ast.AST) -> Term:
        try:
            handler = self.handlers[type(node)]
        except KeyError:
            handler = getattr(self, f"on_{type(node).__name__.lower()}", self.children)
            self.handlers[type(node)] = handler
        return handler(node) or ANYTHING

    def children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self.visit(child)

    def assign(self, target: ast.expr, value: Term) -> None:
        raise NotImplementedError

    def note(self, kind: str, term: Term, name: str, node: ast.AST, extra: object = None) -> None:
        self.project.sites.append(Site(kind, term, name, extra, self.guard, self.module, node))

    def assume(self, term: Term, holds: bool = True) -> None:
        if term is not ANYTHING:
            self.guard = Guard("if", term if holds else Term("not", term), self.guard)

    def narrow(self, test: ast.expr, holds: bool) -> Names:
        """What the `isinstance` calls in a test say of local names, where the test holds or fails."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self.narrow(test.operand, not holds)
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
            return {name: term for part in test.values for name, term in self.narrow(part, holds).items()}
        if holds and isinstance(test, ast.Call) and last_name(test.func) == "isinstance" and test.args:
            subject = test.args[0]
            if isinstance(subject, ast.Name):
                return {subject.id: self.quietly(test.args[-1])}
        return {}

    def quietly(self, annotation: ast.expr) -> Term:
        """An instance of the class that an annotation names. Notes no site."""
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            try:
                return self.quietly(ast.parse(annotation.value.strip(), mode="eval").body)
            except (SyntaxError, ValueError):
                return ANYTHING
        options: list[ast.expr] = []
        if isinstance(annotation, ast.BinOp):
            options = [annotation.left, annotation.right]
        elif isinstance(annotation, ast.Subscript) and last_name(annotation.value) in ("Optional", "Union"):
            options = getattr(annotation.slice, "elts", [annotation.slice])
        elif isinstance(annotation, ast.Subscript):
            return self.container(annotation)
        elif isinstance(annotation, (ast.Name, ast.Attribute)):
            return Term("instance", self.dotted(annotation))
        options = [each for each in options if getattr(each, "value", each) is not None]
        return self.quietly(options[0]) if len(options) == 1 else ANYTHING

    def container(self, annotation: ast.Subscript) -> Term:
        kind, parts = (
            last_name(annotation.value).lower(),
            getattr(annotation.slice, "elts", [annotation.slice]),
        )
        if kind == "tuple" and not any(getattr(each, "value", None) is ... for each in parts):
            return Term("row", [self.quietly(each) for each in parts])
        if kind in MAPPINGS and len(parts) == 2:
            return Term("collection", self.quietly(parts[1]), self.quietly(parts[0]), ANYTHING)
        if parts and (kind in COLLECTIONS or kind in ("tuple", "generator")):
            return Term("collection", self.quietly(parts[0]), None, ANYTHING)
        return ANYTHING

    def dotted(self, node: ast.expr) -> Term:
        if isinstance(node, ast.Attribute):
            return Term("attribute", self.dotted(node.value), node.attr)
        return self.look_up(node.id) if isinstance(node, ast.Name) else ANYTHING

    def look_up(self, name: str) -> Term:
        scope = self.scope
        if name in scope.names:
            return scope.names[name]
        late = scope.function is not None
        while scope.outer:
            scope = scope.outer
            is_class_body = scope.cls and not scope.function
            if name in scope.names and not is_class_body and (scope.outer or not late):
                return scope.names[name]
            late = late or scope.function is not None
        if name not in self.globals:
            self.globals[name] = Term("global", self.module, name)
        return self.globals[name]

    def on_name(self, node: ast.Name) -> Term:
        name = node.id
        if type(node.ctx) is not ast.Load:
            self.scope.names[name] = ANYTHING
            return ANYTHING
        term = self.look_up(name)
        if term.op != "parameter":
            self.project.mentions[name].add(self.guard)
        if self.module.stars and term.op == "global" and not hasattr(builtins, name):
            for star in self.module.stars:
                self.note("star", star, name, node, term)
        return term

    def on_constant(self, node: ast.Constant) -> Term:
        return NONE if node.value is None else Term("constant", node.value)

    def on_attribute(self, node: ast.Attribute, goes_on: bool = False) -> Term:
        inner = node.value
        owner = self.on_attribute(inner, True) if type(inner) is ast.Attribute else self.visit(inner)
        self.project.mentions[node.attr].add(self.guard)
        if owner.root.op != "constant":
            self.note("read", owner, node.attr, node, goes_on)
        return Term("attribute", owner, node.attr)

    def store(self, owner: Term, name: str, value: Term, node: ast.AST) -> None:
        function, cls = self.scope.function, self.scope.cls
        if cls and function and owner is function.first_parameter():
            cls.fields.setdefault(name, []).append(Term("stored", value, self.guard))
            self.project.members.add(name)
        else:
            self.project.attached.add(name)
        if owner is not ANYTHING:
            self.note("write", owner, name, node, value)

    def on_call(self, node: ast.Call) -> Term:
        name, callee = last_name(node.func), self.visit(node.func)
        if name == "super" and self.scope.cls:
            return Term("super", self.scope.cls)
        arguments = [each for argument in node.args for each in self.unpacked(argument)]
        keywords = []
        for keyword in node.keywords:
            if keyword.arg is None and isinstance(keyword.value, ast.Dict):
                for key, value in zip(keyword.value.keys, keyword.value.values):
                    keywords.append((self.visit(key) if key else ANYTHING, self.visit(value)))
            else:
                word = Term("constant", keyword.arg) if keyword.arg else ANYTHING
                keywords.append((word, self.visit(keyword.value)))
        term = Term("call", callee, arguments, keywords)
        if callee.root.op not in NEVER_TORCH:
            self.note("call", term, name, node)
        elif callee.op == "attribute":
            self.project.called.add(name)
        if arguments and name in TAKE_NAMES_AS_TEXT:
            self.names_in_text(node, name, arguments)
        return term

    def names_in_text(self, node: ast.Call, name: str, arguments: list[Term]) -> None:
        """`getattr`, `setattr`, `import_module` and the patchers of unittest.mock and pytest."""
        first, second = (dotted_name_in(each) for each in [*arguments, ANYTHING][:2])
        if name == "getattr" and len(arguments) > 1:
            if not second:
                self.note("dynamic", arguments[0], "", node)
            elif len(arguments) == 2:
                self.note("read", arguments[0], second, node, False)
        elif name == "import_module" and is_torch(first):
            self.note("import", Term("import", self.module, first, 0), "", node)
        elif any(keyword.arg in ("create", "raising") for keyword in node.keywords):
            return
        elif name in ("patch", "setattr") and is_torch(first) and "." in first:
            top, *steps, attribute = first.split(".")
            owner = Term("import", self.module, top, 0)
            for step in steps:
                self.note("read", owner, step, node, True)
                owner = Term("attribute", owner, step)
            self.store(owner, attribute, [*arguments, ANYTHING][1], node)
        elif name in ("setattr", "object", "__setattr__") and second:
            self.store(arguments[0], second, [*arguments, ANYTHING][2], node)
        elif name in REGISTERS and first:
            self.store(self.dotted(getattr(node.func, "value", node)), first, ANYTHING, node)

    def unpacked(self, node: ast.expr) -> list[Term]:
        """What one argument stands for: `*` of a tuple that is written out is its elements."""
        if not isinstance(node, ast.Starred):
            return [self.visit(node)]
        whole = self.visit(node.value)
        is_written = whole in self.tuples or isinstance(node.value, ast.List)
        return list(whole.args[1]) if is_written else [Term("starred")]

    def on_starred(self, node: ast.Starred) -> Term:
        self.visit(node.value)
        return Term("starred")

    def on_boolop(self, node: ast.BoolOp) -> Term:
        is_and, guard, terms = isinstance(node.op, ast.And), self.guard, []
        hidden: Names = {}
        for value in node.values:
            terms.append(self.visit(value))
            self.assume(terms[-1], is_and)
            hidden = {**self.shadow(self.narrow(value, is_and)), **hidden}
        self.scope.names.update(hidden)
        self.guard = guard
        return Term("junction", is_and, terms)

    def shadow(self, names: Names) -> Names:
        """Binds the names, and returns what undoes that."""
        hidden = {name: self.look_up(name) for name in names}
        self.scope.names.update(names)
        return hidden

    def on_ifexp(self, node: ast.IfExp) -> Term:
        test, guard, arms = self.visit(node.test), self.guard, []
        for holds, arm in ((True, node.body), (False, node.orelse)):
            self.assume(test, holds)
            hidden = self.shadow(self.narrow(node.test, holds))
            arms.append(self.visit(arm))
            self.scope.names.update(hidden)
            self.guard = guard
        return Term("choice", test, *arms)

    def on_unaryop(self, node: ast.UnaryOp) -> Term:
        operand = self.visit(node.operand)
        return Term("not", operand) if isinstance(node.op, ast.Not) else self.pure(node.op, operand)

    def on_binop(self, node: ast.BinOp) -> Term:
        return self.pure(node.op, self.visit(node.left), self.visit(node.right))

    def pure(self, operator: ast.AST, *operands: Term) -> Term:
        return Term("pure", type(operator).__name__, operands)

    def on_compare(self, node: ast.Compare) -> Term:
        left, links = self.visit(node.left), []
        for operator, comparator in zip(node.ops, node.comparators):
            right = self.visit(comparator)
            links.append(Term("compare", type(operator).__name__, left, right))
            is_count = right.op == "constant" and isinstance(right.args[0], int)
            if isinstance(operator, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) and not is_count:
                self.note("compare", links[-1], "", node, self.scope.function)
            left = right
        return links[0] if len(links) == 1 else Term("junction", True, links)

    def on_subscript(self, node: ast.Subscript) -> Term:
        return Term("item", self.visit(node.value), self.visit(node.slice))

    def on_slice(self, node: ast.Slice) -> Term:
        return self.pure(
            node, *(self.visit(end) if end else NONE for end in (node.lower, node.upper, node.step))
        )

    def on_tuple(self, node: ast.Tuple | ast.List) -> Term:
        term = Term("pure", "Tuple", [self.visit(element) for element in node.elts])
        if isinstance(node, ast.Tuple):
            self.tuples.add(term)
        return term

    on_list = on_tuple

    def on_dict(self, node: ast.Dict) -> Term:
        pairs = [
            (self.visit(key) if key else ANYTHING, self.visit(value))
            for key, value in zip(node.keys, node.values)
        ]
        return Term("table", {text_of(key): value for key, value in pairs if text_of(key)})

    def on_joinedstr(self, node: ast.JoinedStr) -> Term:
        parts = (part.value if isinstance(part, ast.FormattedValue) else part for part in node.values)
        return self.pure(node, *map(self.visit, parts))

    def on_listcomp(self, node: Any) -> Term:
        names, guard, sources = dict(self.scope.names), self.guard, []
        for loop in node.generators:
            sources.append(self.visit(loop.iter))
            self.assign(loop.target, Term("element", sources[-1]))
            for test in loop.ifs:
                self.assume(self.visit(test))
                self.scope.names.update(self.narrow(test, True))
        keys = self.visit(node.key) if isinstance(node, ast.DictComp) else None
        each = self.visit(node.value if isinstance(node, ast.DictComp) else node.elt)
        self.scope.names, self.guard = names, guard
        if isinstance(getattr(node, "elt", None), ast.Call) and last_name(node.elt.func) == "int":
            return Term("pure", "integers", sources[:1])  # how versions are taken apart
        return Term("collection", each, keys, Term("pure", "other", sources))

    on_setcomp = on_dictcomp = on_generatorexp = on_listcomp

    def on_yield(self, node: ast.AST) -> None:
        if self.scope.function:
            self.scope.function.lazy = True
        self.children(node)

    on_yieldfrom = on_yield

    def annotation(self, node: ast.expr | None, evaluated: Term = NEVER) -> Term:
        if node is None:
            return ANYTHING
        if evaluated is not NEVER:
            guard = self.guard
            self.assume(evaluated)
            self.visit(node)
            self.guard = guard
        return self.quietly(node)
