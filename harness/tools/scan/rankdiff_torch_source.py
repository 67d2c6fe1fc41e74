"""What only torch's source can tell: the fields of instances and of `ctx`, and where a name is defined."""

from __future__ import annotations

import ast
import dis
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rankdiff_signatures import Shape

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SETTERS = {"setattr", "__setattr__", "register_buffer", "register_parameter", "add_module"}


@functools.cache
def text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace") if file.suffix in (".py", ".pyi") else ""
    except OSError:
        return ""


@functools.cache
def tree_of(file: Path) -> ast.Module:
    return ast.parse(text_of(file))


def file_of(thing: Any) -> Path:
    module = thing if inspect.ismodule(thing) else sys.modules.get(getattr(thing, "__module__", ""))
    return Path(vars(module).get("__file__") or "") if module else Path()


@functools.cache
def files_of_class(cls: type) -> list[Path]:
    """`__module__` may name the public module, so the methods' code is asked too."""
    functions = (inspect.unwrap(each) for each in vars(cls).values() if inspect.isfunction(each))
    files = [Path(each.__code__.co_filename) for each in functions if hasattr(each, "__code__")]
    return list(dict.fromkeys([file_of(cls), *files]))


def statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.stmt, ast.ExceptHandler)):
            yield child
            yield from statements(child)


def stores(function: ast.AST, variable: str | None) -> set[str]:
    """The attributes that a function gives to a variable, or to any."""
    found = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if isinstance(node.value, ast.Name) and variable in (None, node.value.id):
                found.add(node.attr)
        elif (
            isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in SETTERS
        ):
            texts = (each.value for each in node.args[:2] if isinstance(each, ast.Constant))
            found.update(text for text in texts if isinstance(text, str))
    return found


def first_parameter(function: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    return next((each.arg for each in function.args.posonlyargs + function.args.args), "")


@functools.cache
def own_fields(cls: type) -> set[str]:
    found = set(getattr(cls, "__annotations__", ()))
    for file in files_of_class(cls):
        if f"class {cls.__name__}" not in text_of(file):
            continue
        for node in statements(tree_of(file)):
            if isinstance(node, ast.ClassDef) and node.name == cls.__name__:
                for method in statements(node):
                    if isinstance(method, FUNCTIONS):
                        variable = first_parameter(method)
                        found |= stores(method, None if variable == "cls" else variable)
    return found


def members_of(cls: type) -> list[str]:
    """The methods and fields of its instances, without those that Python gives to any."""
    family = (each for each in cls.__mro__ if each.__module__.startswith("torch"))
    names = {*dir(cls), *(name for each in family for name in own_fields(each))}
    return sorted(name for name in names if not name.startswith("__"))


def owner_of_field(cls: type, name: str) -> type | None:
    for each in cls.__mro__[:-1]:
        is_mentioned = any(name in text_of(file) for file in files_of_class(each))  # which saves parsing
        if is_mentioned and name in own_fields(each):
            return each
    return None


@functools.cache
def stored_from_outside(folder: Path) -> dict[str, set[Path]]:
    found: dict[str, set[Path]] = {}
    for file in folder.glob("*.py"):
        for name in re.findall(r"(?m)^ +(?!self\.\w+[ :])[\w.]+\.(\w+)(?::[^=\n]+)? = ", text_of(file)):
            found.setdefault(name, set()).add(file)
    return found


def field_state(cls: type, name: str) -> str:
    """Whether instances get a field: from their methods, or from helpers beside them, as FSDP's do."""
    family = [each for each in cls.__mro__ if each.__module__.startswith("torch")]
    if owner_of_field(cls, name):
        return "present"
    folders = {file_of(each).parent for each in family if file_of(each).suffix == ".py"}
    files = {file for folder in folders for file in stored_from_outside(folder).get(name, ())}
    class_names = {each.__name__ for each in family}
    hint = re.compile(rf"(\w+): \"?(?:{'|'.join(class_names)})\b")
    likely = [
        file
        for file in files
        if any(f"{each}.{name}" in text_of(file) for each in set(hint.findall(text_of(file))))
    ]
    for function in (node for file in likely for node in statements(tree_of(file))):
        for argument in function.args.args if isinstance(function, FUNCTIONS) else ():
            declared = ast.unparse(argument.annotation).strip("'") if argument.annotation else ""
            if declared in class_names and name in stores(function, argument.arg):
                return "present"
    return "unknown" if files else "absent"


@functools.cache
def is_open(cls: type) -> bool:
    """Whether instances may have fields that no statement names, or be of another class."""
    texts = (text_of(file) for each in cls.__mro__[:-1] for file in files_of_class(each))
    sets_any = any(re.search(r"setattr\(self, \w|self\.__dict__\.update", text) for text in texts)
    return sets_any or hasattr(cls, "__getattr__") or inspect.isfunction(cls.__new__)


@functools.cache
def ctx_fields(cls: Any) -> tuple[set[str], bool]:
    """What an autograd function stores on `ctx`, and whether that is certainly all."""
    defines_setup = any(
        "setup_context" in vars(each) for each in cls.__mro__ if "autograd" not in each.__module__
    )
    code = inspect.unwrap(cls.setup_context if defines_setup else cls.forward).__code__
    for node in statements(tree_of(Path(code.co_filename))):
        if not isinstance(node, FUNCTIONS):
            continue
        if min(each.lineno for each in (node, *node.decorator_list)) == code.co_firstlineno:
            ctx, parts = first_parameter(node), list(ast.walk(node))
            mentions = sum(isinstance(each, ast.Name) and each.id == ctx for each in parts)
            owners = [
                each.value for each in parts if isinstance(each, ast.Attribute) and each.attr != "__dict__"
            ]
            return stores(node, ctx), mentions == sum(getattr(each, "id", "") == ctx for each in owners)
    raise LookupError(code.co_name)


def bound_on_some_machines(module: Any, name: str) -> bool:
    """Whether a module binds the name under a condition, such as a backend being compiled in."""

    def binds(node: ast.AST, conditional: bool) -> bool:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            later = any(name in each.names for each in statements(node) if isinstance(each, ast.Global))
            return later or (conditional and node.name == name)
        if isinstance(node, ast.alias):
            return conditional and (node.asname or node.name) == name
        if isinstance(node, ast.Name):
            return conditional and node.id == name and isinstance(node.ctx, ast.Store)
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith(("TYPE_CHECKING", "'__main__'")):
            return any(binds(each, conditional) for each in node.orelse)
        conditional = conditional or isinstance(node, (ast.If, ast.Try))
        return any(binds(each, conditional) for each in ast.iter_child_nodes(node))

    file = file_of(module)
    return name in text_of(file) and binds(tree_of(file), False)


def in_stub(module: Any, name: str) -> bool:
    """The stubs of the native modules describe a build with every backend."""
    top, *steps = module.__name__.split(".")
    base = file_of(sys.modules[top]).parent.joinpath(*steps)
    stub = text_of(base / "__init__.pyi") + text_of(base.with_suffix(".pyi"))
    return bool(re.search(rf"(?m)^(?:def |class )?{re.escape(name)}\b", stub))


def tombstone(function: Any) -> str:
    """The message of a function that torch keeps only to say that it was removed, such as `torch.qr`."""
    code = getattr(function, "__code__", None)
    if code is None:
        return ""
    if len(code.co_names) == 2 and code.co_names[0].endswith("_linalg_utils"):  # Tensor's forward to these
        return tombstone(getattr(sys.modules.get("torch._linalg_utils"), code.co_names[1], None))
    texts = [each for each in code.co_consts if isinstance(each, str) and each != function.__doc__]
    messages = [text for text in texts if "removed" in text] if "RuntimeError" in code.co_names else []
    if not messages or any(each.opname.startswith("RETURN") for each in dis.get_instructions(code)):
        return ""
    return messages[0].partition("\n")[0]


def calls_of(thing: Any, name: str) -> list[Shape]:
    """How torch calls a function or method, in the file that defines it."""
    file = Path(inspect.unwrap(getattr(thing, "__func__", thing)).__code__.co_filename)
    return [
        Shape(len(node.args), [each.arg for each in node.keywords if each.arg])
        for node in ast.walk(tree_of(file))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in (name, f"self.{name}", f"cls.{name}")
        and not any(isinstance(each, ast.Starred) for each in node.args)
    ]


@functools.cache
def definitions(package: str) -> dict[str, list[str]]:
    """The modules that define each top-level name. A module is listed under its last name and a dot."""
    root, found = file_of(sys.modules[package]).parent, dict[str, list[str]]()
    pattern = re.compile(rb"\n(?:(?:def|class) (\w+)|(\w+)(?::[^=\n]+)? = )")
    for file in sorted(root.rglob("*.py")):
        steps = [step for step in file.relative_to(root).with_suffix("").parts if step != "__init__"]
        if steps and not {"testing", "_vendor", "examples", "__main__"} & set(steps):
            module = ".".join([package, *steps])
            names = {(one or other).decode() for one, other in pattern.findall(b"\n" + file.read_bytes())}
            for name in (*names, f"{steps[-1]}."):
                found.setdefault(name, []).append(module)
    return found
