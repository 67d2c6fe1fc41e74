"""Looks names up on one build: in the project's modules and classes, and through them in torch."""

from __future__ import annotations

import builtins
import functools
import os
import re

from rankdiff_builds import Build
from rankdiff_containers import METHODS
from rankdiff_terms import LIBRARIES, Class, Function, Module, Project, Term
from rankdiff_values import (
    OPAQUE,
    TEXT_METHODS,
    UNKNOWN,
    Bound,
    Items,
    Known,
    Object,
    Outside,
    Place,
    Torch,
    TorchVersion,
    Value,
    Version,
    apply,
    doubt,
    is_flag,
    is_probed,
)

# A folder of the project that is named like one of these does not hide it.
WELL_KNOWN = {
    "abc",
    "contextlib",
    "functools",
    "importlib",
    "inspect",
    "operator",
    "packaging",
    "types",
    "typing",
}
PLAIN_BASES = {"builtins.object", "abc.ABC", "typing.Generic"}


@functools.cache
def sounds_like_a_version_test(name: str) -> bool:
    """For helpers whose source is not scanned, such as `is_torch_greater_or_equal`."""
    words = r"version|greater|less|at_?least|newer|older|_(?:min|max|ge|gt|le|lt|eq)(?:_|$)|_?\d+_\d"
    return bool(re.search(rf"torch(?:ao)?(?:_is)?_?(?:{words})", name, re.IGNORECASE))


class Objects:
    def __init__(self, project: Project, build: Build) -> None:
        self.project, self.build = project, build
        self.families: dict[Class, list[Value]] = {}
        self.members: dict[tuple[Value, str], Value] = {}

    def value(self, term: Term) -> Value:
        raise NotImplementedError

    def stored(self, terms: list[Term]) -> Value:
        raise NotImplementedError

    def result(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        raise NotImplementedError

    def kind(self, thing: Value) -> str:
        return str(self.build.look(thing).get("kind", "")) if isinstance(thing, Torch) else ""

    def version_of(self, package: str) -> str | None:
        about = self.build.about
        versions: dict[str, str] = {"torch": about["version"], **about["packages"]}
        return versions.get(package)

    def imported(self, importer: Module, dotted: str, level: int) -> Value:
        steps = dotted.split(".") if dotted else []
        if level:
            start = importer.key.rsplit("/", level - importer.is_package)[0]
        elif steps[0] in LIBRARIES:
            return Torch(dotted)
        elif steps[0] in WELL_KNOWN or steps[0] not in self.project.tops:
            return Outside(dotted)
        else:
            tops = self.project.tops[steps.pop(0)]
            having = [top for top in tops if self.exists("/".join([top, *steps]))] or tops
            start = max(
                having,
                key=lambda top: (top in self.project.modules, len(os.path.commonpath([top, importer.key]))),
            )
        key = "/".join([start, *steps])
        return Place(key) if self.exists(key) else Outside(dotted)

    def exists(self, key: str) -> bool:
        return key in self.project.modules or key in self.project.folders

    def global_of(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> Value | None:
        terms = ([module.names[name]] if name in module.names else []) + module.rebound.get(name, [])
        if terms:
            found = self.stored(terms)
            return UNKNOWN if is_flag(found) and not is_probed(found) else found  # other code may set a flag
        for star in map(self.value, reversed(module.stars)):
            if isinstance(star, Torch) and not name.startswith("_") and self.build.has(star.child(name)):
                return star.child(name)
            source = self.project.modules.get(star.key) if isinstance(star, Place) else None
            if source and source not in seen and (starred := self.global_of(source, name, (*seen, module))):
                return starred
        return None

    def global_or_builtin(self, module: Module, name: str) -> Value:
        found = self.global_of(module, name)
        return found or (Outside(f"builtins.{name}") if hasattr(builtins, name) else self.unknown(name))

    def unknown(self, name: str) -> Value:
        return OPAQUE if sounds_like_a_version_test(name) else UNKNOWN

    def family(self, cls: Class) -> list[Value]:
        """A class and its bases, in the order of lookup. Classes that are not the project's end a line."""
        if cls not in self.families:
            found: list[Value] = [cls]
            self.families[cls] = found
            for base in map(self.value, cls.bases):
                if not (isinstance(base, Outside) and base.name in PLAIN_BASES):
                    line: list[Value] = self.family(base) if isinstance(base, Class) else [base]
                    found = [each for each in found if each is cls or each not in line] + line
            self.families[cls] = found
        return self.families[cls]

    def provider(self, cls: Class, name: str, inherited: bool = False) -> Value | None:
        """The first of a class's family to have the name. If none has, its first torch base."""
        family = self.family(cls)[inherited:]
        lacking = None
        for each in family:
            if isinstance(each, Class) and not inherited and name in each.fields:
                return each
        for each in family:
            if isinstance(each, Class):
                if name in each.names:
                    return each
            elif isinstance(each, Torch) and self.kind(each) == "class":
                base = Torch(each.module, (*each.steps, Torch.INSTANCE), exact=False)
                if self.build.look(base.child(name))["state"] != "absent":
                    return base
                lacking = lacking or base
            else:
                return None  # it may have any name
        return lacking

    def in_torch(self, owner: Value, name: str) -> Torch | None:
        """The name of torch's that an attribute would be, present or not."""
        if isinstance(owner, Object):
            base = self.provider(owner.cls, name, owner.through_super)
            return base.child(name) if isinstance(base, Torch) else None
        if isinstance(owner, Class):
            base = self.provider(owner, name)
            return Torch(base.module, (*base.steps[:-1], name), False) if isinstance(base, Torch) else None
        return owner.child(name) if isinstance(owner, Torch) else None

    def instance_given_by(self, thing: Torch) -> Value:
        gives = self.build.look(thing).get("gives")
        return Torch(gives[0], (*gives[1], Torch.INSTANCE), exact=False) if gives else UNKNOWN

    def attribute(self, owner: Value, name: str) -> Value:
        if owner is UNKNOWN:
            return self.unknown(name)
        key = (owner, name)
        if isinstance(owner, Known):  # equal constants may differ in type
            return self.of_constant(owner, name)
        if key not in self.members:
            self.members[key] = self.first_attribute(owner, name)
        return self.members[key]

    def of_constant(self, owner: Known, name: str) -> Value:
        if isinstance(owner.value, Version) and name in vars(owner.value):
            return apply(lambda version: vars(version)[name], [owner])
        return Bound(name, owner) if isinstance(owner.value, str) and name in TEXT_METHODS else doubt([owner])

    def first_attribute(self, owner: Value, name: str) -> Value:
        if thing := self.in_torch(owner, name):
            if thing.name() in ("torch.__version__", "torch.version.__version__", "torchao.__version__"):
                text = self.version_of(thing.name().partition(".")[0])
                special = thing.name() == "torch.__version__"
                return Known(TorchVersion(text) if special else text, True, True) if text else OPAQUE
            if (
                name in ("__dict__", "__code__", "_fields", "__dataclass_fields__")
                and Torch.INSTANCE not in thing.steps
            ):
                return OPAQUE
            if sounds_like_a_version_test(name) and thing.module.startswith("torchao"):
                return OPAQUE
            if Torch.INSTANCE in thing.steps or Torch.CTX in thing.steps:
                return thing if self.kind(thing) == "function" else self.instance_given_by(thing)
            return thing
        if isinstance(owner, Outside):
            if name == "TYPE_CHECKING":
                return Known(False, True)
            return OPAQUE if sounds_like_a_version_test(name) else Outside(f"{owner.name}.{name}")
        if isinstance(owner, Place):
            module, inner = self.project.modules.get(owner.key), f"{owner.key}/{name}"
            found = self.global_of(module, name) if module else None
            if found in (None, UNKNOWN) and self.exists(inner):
                return Place(inner)
            return found or self.unknown(name)
        if isinstance(owner, (Object, Class)):
            return self.own_member(owner, name)
        if isinstance(owner, Items) and name in METHODS:
            return Bound(name, owner)
        return doubt([owner])

    def own_member(self, owner: Object | Class, name: str) -> Value:
        instance = owner if isinstance(owner, Object) else Object(owner)
        cls = self.provider(instance.cls, name, instance.through_super)
        if not isinstance(cls, Class):
            return self.unknown(name)
        terms = ([cls.names[name]] if name in cls.names else []) + cls.fields.get(name, [])
        found = self.stored(terms)
        if isinstance(found, Known) and not found.probed:  # other code may set it
            return UNKNOWN
        if isinstance(found, Function) and name not in cls.fields and "staticmethod" not in found.decorators:
            if "classmethod" in found.decorators:
                return Bound(found, instance.cls)
            if owner is instance:
                method = Bound(found, Object(instance.cls))
                return (
                    self.result(method, [], {})
                    if found.decorators & {"property", "cached_property"}
                    else method
                )
        return found
