"""Follows control flow: what each name stands for after a branch, and what guards each line."""

from __future__ import annotations

import ast
from typing import NamedTuple

from rankdiff_expressions import Expressions, Names, last_name
from rankdiff_terms import ANYTHING, Guard, Term

ENDS_THE_PROGRAM = {"exit", "_exit", "skip"}


class Arm(NamedTuple):
    """The state at the end of one way through a branch."""

    names: Names
    guard: Guard
    left: bool  # by return, raise, break or continue


def swallowed(handler: ast.ExceptHandler) -> list[str]:
    if isinstance(handler.body[-1], ast.Raise):
        return []
    return (
        [last_name(each) for each in getattr(handler.type, "elts", [handler.type])]
        if handler.type
        else ["Exception"]
    )


class Flow(Expressions):
    left = False

    def block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            self.visit(statement)

    def state(self) -> Arm:
        return Arm(self.scope.names, self.guard, self.left)

    def enter(self, start: Arm) -> None:
        self.scope.names, self.guard, self.left = dict(start.names), start.guard, start.left

    def arm(self, start: Arm, test: Term, holds: bool, body: list[ast.stmt], narrowed: Names) -> Arm:
        self.enter(start)
        self.assume(test, holds)
        self.scope.names.update(narrowed)
        self.block(body)
        return self.state()

    def join(self, start: Arm, test: Term, yes: Arm, no: Arm) -> None:
        if yes.left or no.left:
            self.scope.names, self.guard, self.left = no if yes.left else yes
            return
        names = {**no.names, **yes.names}
        for name, term in no.names.items():
            if names[name] is not term:
                names[name] = Term("choice", test, names[name], term)
        self.scope.names, self.guard, self.left = names, start.guard, start.left
        # An early exit inside either arm still shields what follows the branch.
        passed = [self.tests_since(start.guard, arm.guard) for arm in (yes, no)]
        if len(passed[0]) + len(passed[1]) > 2:
            self.assume(Term("junction", False, [Term("junction", True, tests) for tests in passed]))

    def tests_since(self, start: Guard, end: Guard | None) -> list[Term]:
        tests = []
        while end and end is not start:
            if end.kind == "if":
                tests.append(end.subject)
            end = end.outer
        return tests[::-1] or [ANYTHING]

    def on_if(self, node: ast.If | ast.While) -> None:
        test, start = self.visit(node.test), self.state()
        narrowed = [self.narrow(node.test, holds) for holds in (True, False)]
        before = {name: self.look_up(name) for each in narrowed for name in each}
        yes = self.arm(start, test, True, node.body, narrowed[0])
        no = self.arm(start, test, False, node.orelse, narrowed[1])
        if isinstance(node, ast.While):
            yes = Arm(yes.names, start.guard, False)
            no = Arm(no.names, start.guard, False)
        if not (yes.left or no.left):
            for arm, names in zip((yes, no), narrowed):
                arm.names.update({name: before[name] for name in names if arm.names[name] is names[name]})
        self.join(start, test, yes, no)

    on_while = on_if

    def on_for(self, node: ast.For) -> None:
        self.assign(node.target, Term("element", self.visit(node.iter)))
        self.perhaps(node.body)
        self.perhaps(node.orelse)

    on_asyncfor = on_for

    def perhaps(self, body: list[ast.stmt]) -> None:
        if body:
            start = self.state()
            self.join(
                start, ANYTHING, Arm(self.arm(start, ANYTHING, True, body, {}).names, *start[1:]), start
            )

    def on_match(self, node: ast.AST) -> None:
        subject, *cases = ast.iter_child_nodes(node)
        test, guard = Term("pure", "other", [self.visit(subject)]), self.guard
        for case in cases:
            pattern, *rest = ast.iter_child_nodes(case)
            self.assume(test)
            self.visit(pattern)
            if isinstance(rest[0], ast.expr):
                self.assume(self.visit(rest[0]))
            self.perhaps([part for part in rest if isinstance(part, ast.stmt)])
            self.guard = guard

    def on_matchas(self, node: ast.AST) -> None:
        self.scope.names[getattr(node, "name", None) or "_"] = ANYTHING
        self.children(node)

    on_matchstar = on_matchas

    def attempt(self, body: list[ast.stmt], exceptions: list[str]) -> Term:
        """Reads a block whose exceptions are swallowed. The term says whether torch lets it finish."""
        sites, outside = self.project.sites, self.guard
        first = len(sites)
        inside = self.guard = Guard("try", exceptions, outside)
        for statement in body:
            mark = len(sites)
            self.visit(statement)
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                self.assume(Term("works", sites[mark:]))
        tests = self.tests_since(inside, self.guard)
        self.guard = outside
        for test in tests:
            self.assume(test)
        return Term("works", sites[first:])

    def on_try(self, node: ast.Try) -> None:
        start = self.state()
        self.enter(start)
        exceptions = [name for handler in node.handlers for name in swallowed(handler)]
        works = self.attempt(node.body, exceptions)
        if node.handlers:
            self.assume(works)
        self.block(node.orelse)
        for handler in node.handlers:
            done = self.state()
            # Only these can come of a change in torch's names; any other handler may run on any build.
            caught = ast.dump(handler.type) if handler.type else "'Exception'"
            is_fallback = any(
                word in caught for word in ("Import", "ModuleNot", "Attribute", "Type", "Exception'")
            )
            test = works if is_fallback else ANYTHING
            self.enter(start)
            if handler.type:
                self.visit(handler.type)
            failed = self.arm(start, test, False, handler.body, {handler.name or "_": ANYTHING})
            self.join(
                start,
                test,
                done if failed.left else Arm(done.names, self.assumed(start, test), done.left),
                failed,
            )
        if node.finalbody:
            left, self.left = self.left, False
            self.block(node.finalbody)
            self.left = self.left or left

    on_trystar = on_try

    def assumed(self, start: Arm, test: Term) -> Guard:
        return Guard("if", test, start.guard)

    def on_with(self, node: ast.With) -> None:
        exceptions: list[str] = []
        for item in node.items:
            manager = item.context_expr
            self.visit(manager)
            if item.optional_vars:
                self.visit(item.optional_vars)
            if isinstance(manager, ast.Call) and last_name(manager.func) in (
                "suppress",
                "raises",
                "assertRaises",
            ):
                exceptions += map(last_name, manager.args)
        if not exceptions:
            self.block(node.body)
            return
        start = self.state()
        self.enter(start)
        works = self.attempt(node.body, exceptions)
        done = Arm(self.scope.names, self.assumed(start, works), self.left)
        self.join(start, works, done, self.arm(start, works, False, [], {}))

    on_asyncwith = on_with

    def on_return(self, node: ast.Return) -> None:
        value = self.visit(node.value or ast.Constant(None))
        if self.scope.function:
            self.scope.function.returns.append((self.guard, value))
        self.left = True

    def on_raise(self, node: ast.AST) -> None:
        self.children(node)
        if self.scope.function:
            self.scope.function.raises.append(self.guard)
        self.left = True

    def on_break(self, _: ast.AST) -> None:
        self.left = True

    on_continue = on_break

    def on_assert(self, node: ast.Assert) -> None:
        test, guard = self.visit(node.test), self.guard
        self.guard = Guard("if", Term("not", test), guard)
        if node.msg:
            self.visit(node.msg)
        if self.scope.function:
            self.scope.function.raises.append(self.guard)
        self.guard = guard
        self.assume(test)
        self.scope.names.update(self.narrow(node.test, True))

    def on_expr(self, node: ast.Expr) -> None:
        term = self.visit(node.value)
        if isinstance(node.value, ast.Call) and term.op == "call":
            if last_name(node.value.func) in ENDS_THE_PROGRAM:
                self.on_raise(ast.Pass())
            else:
                self.guard = Guard("after", term, self.guard)
