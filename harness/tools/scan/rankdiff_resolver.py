"""Runs in a build, and answers questions about its torch: a line of JSON for a line of JSON.

Its arguments are the scanned paths, from which it refuses to import.
"""

from __future__ import annotations

import functools
import gc
import importlib
import importlib.metadata
import importlib.util
import inspect
import json
import os
import platform
import re
import sys
import sysconfig
import typing
import warnings
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH would leave it out

import rankdiff_torch_source as source
from rankdiff_signatures import overloads_of, without_self
from rankdiff_terms import ANSWER_MARK, CTX, INSTANCE, PLUG_INS

# Names that a build has only if it was compiled for that hardware.
HARDWARE = re.compile(
    r"cuda|cudnn|cublas|cusparse|cufile|cupti|nccl|nvtx|nvshmem|rocm|miopen|xpu|xccl|mtia|mkl|onednn|triton|gloo"
    r"|(?:^|_)(?:hip|mps|ucc|mpi|itt|gds)(?:$|_)|ProcessGroup(?:MPI|UCC)",
    re.IGNORECASE,
)


class Absent(Exception):
    """`sure` says when the absence counts: "always", "changed" (if another build has the name), or "alike"
    (if another build for the same hardware has it).
    """

    def __init__(self, sure: str = "always", **more: Any) -> None:
        self.fact = {"state": "absent", "sure": sure, **more}


class Inside(NamedTuple):
    """An instance of a class, or the `ctx` of an autograd function, without making one."""

    cls: Any
    step: str


class Field(NamedTuple):
    """Something that instances hold, with the class that gives it to them."""

    owner: Any
    declared: Any = None


class KeepOut:
    """torch imports some libraries if it finds them, and the scanned code may be one of those."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = [Path(path).resolve() for path in paths]
        self.own = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
        self.own.append(Path(__file__).resolve().parent)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        if spec and spec.origin and spec.has_location and self.is_scanned(Path(spec.origin)):
            raise ModuleNotFoundError(f"{name} is being scanned", name=name)
        return spec

    def is_scanned(self, file: Path) -> bool:
        # The nearest of these decides, since a project may hold its environment, and the reverse.
        file = real_folder(file.parent) / file.name
        roots = [root for root in (*self.own, *self.paths) if f"{file}/".startswith(f"{root}/")]
        nearest = max(roots, key=lambda root: len(root.parts), default=None)
        if nearest is None or nearest not in self.paths:
            return False
        return not {"site-packages", "dist-packages"} & set(file.relative_to(nearest).parts)


@functools.cache
def real_folder(folder: Path) -> Path:
    return folder.resolve()


def import_module(name: str) -> Any:
    if name.endswith(".__main__"):
        raise LookupError("importing it would run a program")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        # A missing dependency, or a missing torchao, says nothing of this name.
        if error.name and "." in error.name and f"{name}.".startswith(f"{error.name}."):
            native = error.name.startswith("torch._C.")
            raise Absent("alike" if native else "always", missing=error.name) from error
        raise


def is_stand_in(cls: type) -> bool:
    """A build without a backend puts empty classes in the place of that backend's."""
    return getattr(vars(cls).get("__init__"), "__name__", "") == "err_fn"


def absence(owner: Any, name: str) -> Exception:
    cls = owner if inspect.isclass(owner) else type(owner)
    if any(map(is_stand_in, cls.__mro__)) or PLUG_INS.search(name):
        return LookupError(name)
    if type(owner).__name__ in ("_OpNamespace", "OpOverloadPacket", "_ClassNamespace"):
        # Any library may register operators, but only torch does so in aten.
        is_aten = getattr(owner, "_qualified_op_name", None) or owner.__name__
        return Absent("alike") if re.search(r"\baten\b", is_aten) else LookupError(name)
    if inspect.ismodule(owner):
        if source.bound_on_some_machines(owner, name):
            return LookupError(name)
        if source.file_of(owner).suffix == ".py":
            re_exports = owner.__name__ in ("torch", "torch.distributed") and HARDWARE.search(name)
            is_extended = owner.__name__ in ("torch.xpu", "torch.mtia")  # by native code, where it is built
            return Absent("alike" if re_exports or is_extended else "always")
        return Absent("alike" if HARDWARE.search(name) or source.in_stub(owner, name) else "always")
    if not inspect.isclass(owner):
        return Absent("changed") if cls.__module__.startswith("torch") else LookupError(name)
    return Absent("alike" if HARDWARE.search(name) else "always")


def inside(owner: Inside, name: str) -> Any:
    cls = owner.cls
    if owner.step == CTX:
        fields, complete = source.ctx_fields(cls)
        if name in fields or hasattr(cls._backward_cls, name) or name in ("to_save", "saved_for_forward"):
            return Field(cls)
        raise Absent(fields=sorted(fields)) if complete else LookupError(name)
    for each in cls.__mro__:
        declared = getattr(each, "__annotations__", {}).get(name)
        if name in vars(each):
            member = vars(each)[name]
            if isinstance(member, (property, functools.cached_property)):
                return Field(
                    each, returned_by(getattr(member, "fget", None) or getattr(member, "func", None))
                )
            is_method = inspect.isroutine(member) and not inspect.isdatadescriptor(member)
            return getattr(cls, name) if is_method else Field(each, class_named(declared, each))
        if declared is not None:
            return Field(each, class_named(declared, each))
    state = source.field_state(cls, name)
    if state == "present":
        return Field(source.owner_of_field(cls, name) or cls)
    error = absence(cls, name) if state == "absent" else LookupError(name)
    if isinstance(error, Absent) and error.fact["sure"] == "always" and source.is_open(cls):
        raise Absent("changed")
    raise error


def find(module: str, steps: tuple[str, ...]) -> Any:
    if not steps:
        return import_module(module)
    owner, name = find(module, steps[:-1]), steps[-1]
    if name in (INSTANCE, CTX):
        return Inside(owner, name)
    if isinstance(owner, Inside):
        return inside(owner, name)
    if isinstance(owner, Field):
        raise LookupError(name)
    try:
        return getattr(owner, name)
    except AttributeError:
        if inspect.ismodule(owner) and "__path__" in vars(owner):
            try:
                return import_module(f"{owner.__name__}.{name}")
            except Absent:
                pass
        raise absence(owner, name) from None


def class_named(annotation: Any, beside: Any) -> Any:
    """The torch class that an annotation names, None aside."""
    if isinstance(annotation, str):
        first, *steps = re.sub(r"^Optional\[(.*)\]$|\s*\| None$", r"\1", annotation).strip("'\"").split(".")
        annotation = getattr(sys.modules.get(beside.__module__), first, None)
        for step in steps:
            annotation = getattr(annotation, step, None)
    options = typing.get_args(annotation)
    if len(options) == 2 and options[1] is type(None) and "Union" in str(typing.get_origin(annotation)):
        annotation = options[0]
    return annotation if inspect.isclass(annotation) and annotation.__module__.startswith("torch") else None


def returned_by(function: Any) -> Any:
    if inspect.isbuiltin(function) or inspect.ismethoddescriptor(function):
        headline = (function.__doc__ or "").strip().partition("\n")[0]
        return sys.modules["torch"].Tensor if re.search(r"-> (torch\.)?Tensor$", headline) else None
    if inspect.isfunction(function) or inspect.ismethod(function):
        return class_named(function.__annotations__.get("return"), function)
    return None


def home_of(thing: Any) -> str:
    if inspect.ismodule(thing):
        return str(thing.__name__)
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    return f"{module}.{name}" if module and name and not re.search(r"<|pybind11|PyCapsule", name) else ""


def look(module: str, steps: list[str]) -> dict[str, Any]:
    try:
        thing = find(module, tuple(steps))
    except Absent as absent:
        return absent.fact
    fact: dict[str, Any] = {"state": "present", "kind": "value"}
    gives = None
    if isinstance(thing, Field):
        fact.update(kind="field", home=f"{home_of(thing.owner)}.{steps[-1]}")
        gives = thing.declared
    elif inspect.ismodule(thing):
        fact.update(kind="module", home=home_of(thing))
    elif inspect.isclass(thing):
        abstract = sorted(getattr(thing, "__abstractmethods__", ()))
        fact.update(kind="class", home=home_of(thing), overloads=overloads_of(thing), abstract=abstract)
        if is_stand_in(thing):
            fact["overloads"] = []
        fact["autograd"] = hasattr(thing, "_backward_cls")
    elif inspect.isroutine(thing):
        overloads, gives = overloads_of(thing), returned_by(thing)
        owner = find(module, tuple(steps[:-1]))
        cls = owner.cls if isinstance(owner, Inside) else owner
        member = inspect.getattr_static(cls, steps[-1], None) if inspect.isclass(cls) else None
        is_plain = member is not None and not isinstance(member, staticmethod) and not inspect.ismethod(thing)
        if is_plain and isinstance(owner, Inside):
            overloads = list(map(without_self, overloads))
        fact.update(kind="function", home=home_of(thing), overloads=overloads, takes_self=is_plain)
        fact["tombstone"] = source.tombstone(thing)
    if gives is not None and "<" not in gives.__qualname__ and not is_stand_in(gives):
        fact["gives"] = [gives.__module__, gives.__qualname__.split(".")]
    return fact


def greet() -> dict[str, Any]:
    about: dict[str, Any] = {"version": "", "commit": "", "python": platform.python_version(), "packages": {}}
    try:
        import torch

        about.update(version=str(torch.__version__), commit=torch.version.git_version or "")
    except BaseException as error:
        reason = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        return {**about, "problem": f"it cannot import torch ({reason})"}
    for each in importlib.metadata.distributions(name="torchao"):
        about["packages"].setdefault("torchao", each.version)
    hardware = [sys.platform, platform.machine(), torch.backends.mkl.is_available()]
    hardware += [bool(getattr(torch.version, name, None)) for name in ("cuda", "hip", "xpu")]
    for name in ("is_available", "is_nccl_available", "is_mpi_available", "is_ucc_available"):
        hardware.append(getattr(torch.distributed, name, bool)())
    return {**about, "problem": "", "hardware": hardware}


QUESTIONS: dict[str, Any] = {
    "greet": greet,
    "look": look,
    "calls": lambda module, steps: source.calls_of(find(module, tuple(steps)), steps[-1]),
    "members": lambda module, steps: source.members_of(find(module, tuple(steps))),
    "definers": lambda package, name: source.definitions(package).get(name, []),
}


def main() -> None:
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for descriptor in (0, 1):  # imports may print, or read
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")
    gc.disable()  # imports make little garbage, and take a fifth longer with the collector
    sys.meta_path.insert(0, KeepOut(sys.argv[1:]))
    del sys.argv[1:]
    for line in questions:
        name, *arguments = json.loads(line)
        try:
            answer = json.dumps(QUESTIONS[name](*arguments))
        except BaseException:  # an import may raise anything, SystemExit too
            answer = "null"
        print(ANSWER_MARK.decode() + answer, file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
