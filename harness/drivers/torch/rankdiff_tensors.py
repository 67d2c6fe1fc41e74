"""Turns bytes into tensors and back. Bytes are read from the storage itself, since a copy can hide a fault."""

from __future__ import annotations

import ctypes
import re
from typing import Any

import torch

import rankdiff_wire as wire


def bind(buffers: list[wire.Header], block: bytearray, namespace: dict[str, Any]) -> None:
    """Defines each buffer under its name. "inputs[0]" and "inputs[1]" make the list `inputs`."""
    namespace.update(inputs=[], outputs=[])
    start = 0
    for buffer in buffers:
        raw = torch.frombuffer(block, dtype=torch.uint8, count=buffer["bytes"], offset=start)
        start += buffer["bytes"]
        owner = raw.to(namespace["device"], copy=True).view(getattr(torch, buffer["dtype"]))
        # Unlike as_strided, set_ gives a tensor that autograd does not take for a view.
        tensor = owner.new_empty(0).set_(owner.untyped_storage(), buffer["offset"], buffer["shape"], buffer["strides"])
        name, indexed, _ = buffer["name"].partition("[")
        if indexed:
            namespace.setdefault(name, []).append(tensor)
        else:
            namespace[name] = tensor


def observe(names: list[str], namespace: dict[str, Any]) -> tuple[list[wire.Header], bytes]:
    """Describes the value of each name; the storages of the tensors among them follow in the same order."""
    values: list[wire.Header] = []
    storages = []
    for name in names:
        try:
            value = eval(name, namespace)
        except LookupError:
            value = None
        if not isinstance(value, torch.Tensor):
            values.append({"name": name, "text": repr(value)})
            continue
        entry: wire.Header = {"name": name}
        if hasattr(value, "placements"):
            entry["global"] = {**_layout(value), "placements": ",".join(map(_spell, value.placements))}
        local = _plain(value)
        storages.append(_bytes(local))
        values.append({**entry, **_layout(local), "offset": local.storage_offset(), "bytes": len(storages[-1])})
    return values, b"".join(storages)


def salvage(names: list[str], namespace: dict[str, Any]) -> tuple[list[wire.Header], bytes]:
    """Like `observe`, for what a program had defined when it raised."""
    try:
        return observe([name for name in names if re.split(r"\W", name)[0] in namespace], namespace)
    except Exception:
        return [], b""


def _layout(tensor: torch.Tensor) -> wire.Header:
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape), "strides": tensor.stride()}


def _spell(placement: Any) -> str:
    if hasattr(placement, "split_factor"):
        return f"SS{placement.dim}x{placement.split_factor}"
    if placement.is_shard():
        return f"S{placement.dim}"
    if placement.is_partial():
        return f"P{placement.reduce_op}".replace("product", "prod")
    return "R" if placement.is_replicate() else repr(placement)


def _plain(value: Any) -> torch.Tensor:
    """The tensor that holds the bytes. It avoids to_local, which is under test."""
    tensor = getattr(value, "_local_tensor", value)
    while hasattr(tensor, "trigger_wait"):  # an asynchronous collective's result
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
