"""Turns bytes into tensors and back. It reads the storage itself, since a copy can hide a fault."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import torch

import rankdiff_wire as wire


def tensor_of(buffer: wire.Header, storage: memoryview, device: torch.device) -> torch.Tensor:
    raw = torch.frombuffer(storage, dtype=torch.uint8)
    owner = raw.to(device, copy=True).view(getattr(torch, buffer["dtype"]))
    # Unlike as_strided, set_ gives a tensor that autograd does not take for a view.
    return owner.new_empty(0).set_(
        owner.untyped_storage(), buffer["offset"], buffer["shape"], buffer["strides"]
    )


def describe(name: str, value: Any, is_buffer: bool) -> tuple[list[wire.Header], bytes]:
    """A dict gives several values, with its keys as suffixes. The storages follow in the same order."""
    parts = value if isinstance(value, dict) else {"": value}
    described = [_describe(name + suffix, part) for suffix, part in parts.items()]
    return [entry for entry, _ in described], b"".join(storage for _, storage in described)


def _describe(name: str, value: Any) -> tuple[wire.Header, bytes]:
    if not isinstance(value, torch.Tensor):
        return {"name": name, "text": repr(value)}, b""
    local = _plain(value)
    storage = _bytes(local)
    entry = {"name": name, **_layout(local), "offset": local.storage_offset(), "bytes": len(storage)}
    if hasattr(value, "placements"):
        mesh_shape, mesh_ranks = _ranks_of(value.device_mesh)
        placements = ",".join(map(spell_placement, value.placements))
        entry["global"] = {
            **_layout(value),
            "placements": placements,
            "mesh": mesh_shape,
            "mesh_ranks": mesh_ranks,
        }
    return entry, storage


@functools.lru_cache(maxsize=64)
def _ranks_of(mesh: Any) -> tuple[list[int], list[int]]:
    return list(mesh.mesh.shape), mesh.mesh.flatten().tolist()


def _layout(tensor: torch.Tensor) -> wire.Header:
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "strides": tensor.stride(),
    }


def spell_placement(placement: Any) -> str:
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


def is_pending(value: Any) -> bool:
    """Whether it holds the wrapper that an asynchronous collective returns."""
    return hasattr(_local(value), "trigger_wait")


def _plain(value: Any) -> torch.Tensor:
    """The tensor that holds the bytes."""
    tensor = _local(value)
    while is_pending(tensor):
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
