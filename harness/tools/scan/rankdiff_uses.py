"""Finds, on one build, which sites take something from torch, and what the build has there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from rankdiff_builds import UNKNOWN_FACT, Build, Fact
from rankdiff_callers import agreed_arguments, passed_by
from rankdiff_evaluate import Evaluator
from rankdiff_guards import Guards
from rankdiff_signatures import Shape, positional_names
from rankdiff_terms import ANYTHING, NEVER_TORCH, Class, Function, Project, Site, Term
from rankdiff_values import UNKNOWN, Object, Outside, Torch, Value

LONGEST_HANDING_ON = 3  # through how many calls in a row an argument's class is followed


@dataclass
class Use:
    thing: Torch
    fact: Fact
    shape: Shape | None = None  # of a call
    function: Function | None = None  # that takes the place of torch's


class Survey:
    def __init__(self, project: Project, build: Build) -> None:
        self.project, self.build = project, build
        self.evaluator = Evaluator(project, build)
        self.guards = Guards(self.evaluator)
        self.uses: dict[Site, Use] = {}
        self.unfollowed: set[Site] = set()
        self.calls = set(project.called)
        self.bound: dict[Term, Value] = {}  # parameters whose value torch or the project's calls supply
        self.written: dict[str, list[Site]] = {}  # by the dotted name
        self.subclassed: set[Value] = set()
        self.handlers = {name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")}

    def load_imports(self) -> None:
        """These go first: some of torch's names exist only once another module is loaded."""
        for site in self.project.sites:
            if site.kind == "import":
                self.visit(site)

    def run(self, sites: Iterable[Site]) -> None:
        with contextlib.suppress(RecursionError):
            self.bind_replacements()
        with contextlib.suppress(RecursionError):
            self.bind_arguments()
        for site in sites:
            root = site.term.root
            if site.kind == "read" and root.op in NEVER_TORCH:
                continue
            if root.op == "parameter" and root.args[0] is ANYTHING and root not in self.bound:
                if site.kind == "call" and site.term.args[0] is not root:
                    self.calls.add(site.name)
            elif site.kind != "import":
                self.visit(site)

    def visit(self, site: Site) -> None:
        try:
            use = self.handlers[site.kind](site)
        except RecursionError:
            self.unfollowed.add(site)
        else:
            if use:
                self.uses[site] = use

    def bind_replacements(self) -> None:
        """Tells the evaluator what `self` or `ctx` is in a function that torch will call."""
        evaluator = self.evaluator
        replaced: list[tuple[Torch, str, Value]] = []
        for site in self.project.sites:
            if site.kind != "write" and (site.kind, site.name) != ("method", "backward"):
                continue
            owner = evaluator.value(site.term)
            if isinstance(owner, Torch) and evaluator.kind(owner) == "class":
                replaced.append((owner, site.name, evaluator.value(site.extra)))
            elif isinstance(owner, Class) and site.kind == "method":
                base = evaluator.provider(owner, "forward")
                if isinstance(base, Torch) and "setup_context" not in owner.names:
                    replaced.append((Torch(base.module, base.steps[:-1]), site.name, site.extra))
        opaque = {cls for cls, name, new in replaced if name == "forward" and not isinstance(new, Function)}
        bound = self.bound
        for cls, name, new in replaced:
            if not isinstance(new, Function) or not (first := positional_names(new.signature)):
                continue
            fact = self.build.look(cls)
            if fact["autograd"]:
                is_concrete = fact["home"] != "torch.autograd.function.Function" and cls not in opaque
                if is_concrete and name in ("forward", "backward", "setup_context", "jvp"):
                    bound[new.parameters[first[0]]] = cls.child(Torch.CTX)
            elif self.build.look(cls.child(name)).get("takes_self"):
                bound[new.parameters[first[0]]] = Torch(cls.module, (*cls.steps, Torch.INSTANCE), False)
        if bound:
            self.hand_on(bound)
            self.start_again()

    def bind_arguments(self) -> None:
        own = self.project.defined
        calls = [site.term for site in self.project.sites if site.kind == "call" and site.name in own]
        arguments = [pair for call in calls for pair in passed_by(self.evaluator, call)]
        for _ in range(LONGEST_HANDING_ON):
            agreed = agreed_arguments(self.evaluator, arguments)
            if agreed.keys() <= self.bound.keys():
                return
            self.bound = {**agreed, **self.bound}
            self.start_again()

    def start_again(self) -> None:
        """The evaluator so far has taken the bound parameters for unknown."""
        self.evaluator = Evaluator(self.project, self.build)
        self.evaluator.top.update(self.bound)
        self.guards = Guards(self.evaluator)

    def hand_on(self, bound: dict[Term, Value]) -> None:
        """A replacement may pass its `ctx` to a helper."""
        for site in self.project.sites:
            for index, argument in enumerate(site.term.args[1] if site.kind == "call" else ()):
                value = bound.get(argument)
                if isinstance(value, Torch) and Torch.CTX in value.steps:
                    helper = self.evaluator.value(site.term.args[0])
                    if isinstance(helper, Function):
                        for name in positional_names(helper.signature)[index : index + 1]:
                            bound[helper.parameters[name]] = value

    def use_of(self, thing: Torch) -> Use:
        fact = self.build.look(thing)
        if fact.get("kind") in ("function", "class"):
            self.calls.add(thing.steps[-1])
        return Use(thing, fact)

    def on_import(self, site: Site) -> Use | None:
        thing = self.evaluator.subject(site)
        return self.use_of(thing) if thing else None

    def on_read(self, site: Site) -> Use | None:
        thing = self.evaluator.subject(site)
        if thing is None:
            return None
        if self.build.look(Torch(thing.module, thing.steps[:-1]))["state"] == "absent":
            return Use(thing, UNKNOWN_FACT)  # the place that names the owner is to blame
        return self.use_of(thing)

    def on_star(self, site: Site) -> Use | None:
        found, thing = self.evaluator.value(site.extra), self.evaluator.subject(site)
        if thing and found in (thing, UNKNOWN) and site.name not in site.module.names:
            return self.use_of(Torch(thing.module, thing.steps, exact=False))
        return None

    def on_write(self, site: Site) -> Use | None:
        use = self.on_read(site)
        if use:
            self.written.setdefault(use.thing.name(), []).append(site)
            new = self.evaluator.value(site.extra)
            use.function = new if isinstance(new, Function) else None
        return use

    def on_dynamic(self, site: Site) -> None:
        if self.evaluator.kind(self.evaluator.value(site.term)) in ("module", "class"):
            self.unfollowed.add(site)

    def on_call(self, site: Site) -> Use | None:
        function = site.term.args[0]
        callee = self.evaluator.value(function)
        if isinstance(callee, Class):
            family = [each for each in self.evaluator.family(callee) if isinstance(each, Class)]
            if any(each.decorated or "__new__" in each.names for each in family):
                return None
            callee = self.evaluator.in_torch(Object(callee), "__init__") or UNKNOWN
        elif isinstance(callee, Torch) and callee.steps[-1:] == (Torch.INSTANCE,):
            is_module = callee.exact and self.build.has(callee.child("_call_impl"))
            callee = callee.child("forward") if is_module else UNKNOWN
        elif function.op == "attribute" and not isinstance(callee, Function):
            owner = self.evaluator.value(function.args[0])
            if not isinstance(owner, (Outside, Class)) and (callee is UNKNOWN or isinstance(callee, Torch)):
                self.calls.add(site.name)
        if isinstance(callee, Torch) and "overloads" in self.build.look(callee):
            return Use(callee, self.build.look(callee), self.evaluator.shape(site.term))
        return None

    def on_method(self, site: Site) -> Use | None:
        base = self.evaluator.provider(site.term.args[0], site.name, inherited=True)
        if not isinstance(base, Torch) or site.name in ("__init__", "__new__"):
            return None
        return Use(base.child(site.name), self.build.look(base.child(site.name)), function=site.extra)

    def on_class(self, site: Site) -> Use | None:
        family = self.evaluator.family(site.term.args[0])
        self.subclassed.update(family[1:])
        others = [each for each in family if not isinstance(each, Class)]
        if len(others) == 1 and isinstance(others[0], Torch) and self.evaluator.kind(others[0]) == "class":
            return Use(others[0], self.build.look(others[0]))
        return None

    def on_compare(self, site: Site) -> None:
        self.evaluator.value(site.term)

    def may_supply(self, site: Site, use: Use) -> bool:
        """Whether the project itself may give the object the attribute that torch does not."""
        if Torch.CTX in use.thing.steps:
            return use.thing.name() in self.written
        if Torch.INSTANCE in use.thing.steps or not use.thing.exact:
            return site.name in self.project.attached
        return False
