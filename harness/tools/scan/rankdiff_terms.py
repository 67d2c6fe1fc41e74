"""What is kept of the scanned code once it is parsed. Nothing here depends on a build."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from rankdiff_signatures import Signature

LIBRARIES = ("torch", "torchao")
INSTANCE, CTX = "()", "<ctx>"  # steps of a name: to an object of a class, and to the ctx of a Function
ANSWER_MARK = b"\x1e"  # a wrapper script or a .pth file may print before the resolver starts
# Devices whose names torch gets only once their makers' package is imported.
PLUG_INS = re.compile(r"(?:^|[._])(?:npu|hpu|mlu|musa|sdaa|supa|gcu|xla|tpu|neuron|ipu|maia|dml)(?:$|[._])")


class Term:
    """An expression with its local names replaced by what they stand for. Terms compare by identity.

    Each `op` is evaluated by the method `on_<op>` of the evaluator, whose parameters name the `args`.
    """

    __slots__ = ("args", "op", "root")

    def __init__(self, op: str, *args: Any) -> None:
        self.op, self.args = op, args
        self.root: Term = args[0].root if op == "attribute" or op == "call" else self  # `a` in `a.b().c`
        if (op == "item" or op == "element") and args[0].root.op in ("anything", "parameter"):
            self.root = args[0].root


ANYTHING = Term("anything")
NONE = Term("constant", None)
NEVER = Term("never")
NEVER_TORCH = frozenset(["anything", "compare", "constant", "not", "pure", "table"])  # as the `op` of a root


class Guard:
    """One link in the chain of things that stand between the start of a module and a line of it.

    `kind` is "if" (the subject is a term that holds), "after" (a call that has returned), "try" (the
    names of the exceptions that are swallowed), or "def", "class" or "module" (the enclosing one).
    """

    __slots__ = ("kind", "outer", "serial", "subject")
    serials = itertools.count()

    def __init__(self, kind: str, subject: Any, outer: Guard | None) -> None:
        self.kind, self.subject, self.outer = kind, subject, outer
        self.serial = next(self.serials)  # an order that is the same in every run


@dataclass(eq=False)
class Module:
    key: str  # the absolute path, without ".py" or "/__init__.py"
    file: str
    text: str
    is_package: bool
    names: dict[str, Term] = field(default_factory=dict)
    rebound: dict[str, list[Term]] = field(default_factory=dict)  # through `global`
    stars: list[Term] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    name: str
    signature: Signature
    parameters: dict[str, Term]
    defaults: dict[str, Term]
    decorators: set[str]
    annotation: Term
    returns: list[tuple[Guard, Term]] = field(default_factory=list)
    raises: list[Guard] = field(default_factory=list)
    lazy: bool = False  # a generator or coroutine: a call does not give what it returns

    def first_parameter(self) -> Term | None:
        return next(iter(self.parameters.values()), None)


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Term]
    decorated: bool
    names: dict[str, Term] = field(default_factory=dict)
    fields: dict[str, list[Term]] = field(default_factory=dict)  # what its methods store on `self`


class Site:
    """A place that may take something from torch.

    kind     term                name             extra
    import   the module          a name, or ""
    read     the object          the attribute    whether the chain of attributes goes on
    star     a starred module    the bare name    the name's own term
    write    the object          the attribute    the new value
    dynamic  the object                           (a `getattr` whose name is computed)
    call     the call            the bare name
    method   the class           the method       the function
    class    the class           its name
    compare  the comparison                       the enclosing function
    """

    __slots__ = ("extra", "guard", "kind", "line", "module", "name", "offset", "term")

    def __init__(
        self, kind: str, term: Term, name: str, extra: Any, guard: Guard, module: Module, node: Any
    ) -> None:
        self.kind, self.term, self.name, self.extra = kind, term, name, extra
        self.guard, self.module = guard, module
        self.line: int = node.lineno
        self.offset: int = node.col_offset

    def location(self) -> dict[str, Any]:
        text = self.module.text.split("\n", self.line)[self.line - 1]
        column = len(text.encode(errors="replace")[: self.offset].decode(errors="ignore")) + 1
        return {"file": self.module.file, "line": self.line, "column": column, "text": text.rstrip()[:400]}


@dataclass
class Project:
    modules: dict[str, Module] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    # Where each bare name is mentioned, and each module's last name imported.
    mentions: dict[str, set[Guard]] = field(default_factory=lambda: defaultdict(set))
    imports: dict[str, set[Guard]] = field(default_factory=lambda: defaultdict(set))
    # Names that the code gives to objects other than `self`, and to its own classes and their instances.
    attached: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)
    defined: set[str] = field(default_factory=set)  # its functions and classes
    called: set[str] = field(default_factory=set)  # on objects of which nothing is known
    folders: set[str] = field(default_factory=set)
    tops: dict[str, list[str]] = field(default_factory=dict)  # what an absolute import may start from
