"""Turns bytes into tensors and back. It reads the storage itself, since a copy can hide a fault."""

from __future__ import annotations

import ctypes
import re
from typing import Any

import torch

import rankdiff_wire as wire
from rankdiff_rank import evaluate


class Parts(dict[str, Any]):
    """Several values under one name, each reported with its key as a suffix."""


def bind(buffers: list[wire.Header], block: bytearray, namespace: dict[str, Any]) -> None:
    """Defines each buffer under its name. "inputs[0]" and "inputs[1]" make the list `inputs`."""
    namespace.update(inputs=[], outputs=[])
    start = 0
    for buffer in buffers:
        raw = torch.frombuffer(block, dtype=torch.uint8, count=buffer["bytes"], offset=start)
        start += buffer["bytes"]
        owner = raw.to(namespace["device"], copy=True).view(getattr(torch, buffer["dtype"]))
        # Unlike as_strided, set_ gives a tensor that autograd does not take for a view.
        tensor = owner.new_empty(0).set_(
            owner.untyped_storage(), buffer["offset"], buffer["shape"], buffer["strides"]
        )
        name, indexed, _ = buffer["name"].partition("[")
        if indexed:
            namespace.setdefault(name, []).append(tensor)
        else:
            namespace[name] = tensor


def observe(names: list[str], namespace: dict[str, Any]) -> tuple[list[wire.Header], bytes]:
    """Describes the value of each name; the storages of the tensors among them follow in the same order."""
    described = []
    for name in names:
        value = _look_up(name, namespace)
        parts = value if isinstance(value, Parts) else {"": value}
        described += [_describe(name + suffix, part) for suffix, part in parts.items()]
    return [entry for entry, _ in described], b"".join(storage for _, storage in described)


def salvage(names: list[str], namespace: dict[str, Any]) -> tuple[list[wire.Header], bytes]:
    """Like `observe`, for what a program had defined when it raised.

    An asynchronous result is only named: the exception may be its own, and a second wait returns garbage.
    """
    defined = [name for name in names if re.split(r"\W", name)[0] in namespace]
    try:
        pending = [name for name in defined if _is_pending(_local(_look_up(name, namespace)))]
        values, block = observe([name for name in defined if name not in pending], namespace)
    except Exception:
        return [], b""
    return values + [{"name": name} for name in pending], block


def _look_up(name: str, namespace: dict[str, Any]) -> Any:
    try:
        return evaluate(name, namespace)
    except LookupError:
        return None


def _describe(name: str, value: Any) -> tuple[wire.Header, bytes]:
    if not isinstance(value, torch.Tensor):
        return {"name": name, "text": repr(value)}, b""
    local = _plain(value)
    storage = _bytes(local)
    entry = {"name": name, **_layout(local), "offset": local.storage_offset(), "bytes": len(storage)}
    if hasattr(value, "placements"):
        entry["global"] = {**_layout(value), "placements": ",".join(map(_spell, value.placements))}
    return entry, storage


def _layout(tensor: torch.Tensor) -> wire.Header:
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "strides": tensor.stride(),
    }


def _spell(placement: Any) -> str:
    if hasattr(placement, "split_factor"):
        return f"SS{placement.dim}x{placement.split_factor}"
    if placement.is_shard():
        return f"S{placement.dim}"
    if placement.is_partial():
        return f"P{placement.reduce_op}".replace("product", "prod")
    return "R" if placement.is_replicate() else repr(placement)


def _local(value: Any) -> Any:
    """Avoids to_local, which is under test."""
    return getattr(value, "_local_tensor", value)


def _is_pending(value: Any) -> bool:
    """Whether it is the wrapper that an asynchronous collective returns."""
    return hasattr(value, "trigger_wait")


def _plain(value: Any) -> torch.Tensor:
    """The tensor that holds the bytes."""
    tensor = _local(value)
    while _is_pending(tensor):
        tensor.trigger_wait()
        tensor = tensor.elem
    if tensor._is_zerotensor():
        tensor = torch.zeros(tensor.shape, dtype=tensor.dtype)
    resolved: torch.Tensor = tensor.resolve_conj().resolve_neg()
    return resolved


def _bytes(tensor: torch.Tensor) -> bytes:
    if tensor.is_cuda:
        torch.cuda.synchronize()
    storage = tensor.untyped_storage().cpu()
    return ctypes.string_at(storage.data_ptr(), storage.nbytes()) if storage.nbytes() else b""
