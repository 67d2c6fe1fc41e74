"""Runs one of the user's own cases, and turns what it returns into values that a rank can report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

import rankdiff
from rankdiff_start import seed_all

# Values, each by the suffix of its name.
Parts = dict[str, Any]

# Those that the harness can read. Any other tensor goes as its bytes.
KNOWN_TYPES = ("float", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool", "complex64")
UNKNOWN_TYPES = ("float8_e8m0", "float4")

# Why a file of cases did not load on this build. Its cases fail with it.
load_errors: list[BaseException] = []


def case_named(name: str) -> rankdiff.UserCase:
    if name not in rankdiff.CASES:
        raise load_errors[0] if load_errors else LookupError(f"on this build there is no case {name}")
    return rankdiff.CASES[name]


def _add_tensor(parts: Parts, path: str, tensor: Any) -> None:
    if hasattr(tensor, "placements"):
        parts[f"{path}.placements"] = [list(tensor.shape), *map(str, tensor.placements)]
        tensor = tensor.to_local()
    # A copy drops strides, which are no part of the value, and the rest of the storage.
    plain = tensor.detach().to_dense().clone(memory_format=torch.contiguous_format)
    name = str(plain.dtype).removeprefix("torch.")
    if name.startswith(UNKNOWN_TYPES) or not name.startswith(KNOWN_TYPES):
        parts[f"{path}.dtype"] = [name, list(plain.shape)]
        plain = plain.reshape(-1).view(torch.uint8)
    parts[path] = plain


def _flatten(value: Any, path: str, parts: Parts) -> Parts:
    if isinstance(value, torch.Tensor):
        _add_tensor(parts, path, value)
    elif isinstance(value, (Mapping, list, tuple)):
        if not isinstance(value, Mapping) or not value:
            parts[f"{path}.length"] = len(value)
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            _flatten(item, f"{path}[{key!r}]", parts)
    elif type(value).__module__ == "numpy":
        _flatten(value.tolist(), path, parts)
    elif value is None or isinstance(value, (bool, int, float, complex, str, bytes, torch.dtype)):
        parts[path] = value
    else:
        raise TypeError(
            f"a case returns tensors, numbers and strings, in lists and dicts, not a {type(value).__name__}"
        )
    return parts


def _call(function: Any, *arguments: Any) -> Any:
    """U2: every rank starts from the same random state, in every build."""
    seed_all(0)
    return function(*arguments)


def run_case(name: str, *arguments: Any) -> tuple[Parts, Parts]:
    """What the case returns, and what it expects to."""
    case = case_named(name)
    returned = _flatten(_call(case.function, *arguments), "", {})
    if case.expect is rankdiff.NO_EXPECTATION:
        return returned, {}
    return returned, _flatten(
        _call(case.expect, *arguments) if callable(case.expect) else case.expect, "", {}
    )
