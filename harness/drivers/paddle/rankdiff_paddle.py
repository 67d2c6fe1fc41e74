"""What a rank does differently for Paddle."""

from __future__ import annotations

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
import paddle

import rankdiff_wire as wire
from rankdiff_paddle_ranks import bytes_as_tensor, join_ranks, missing_kernel, spell_placement, view_of
from rankdiff_program import absent
from rankdiff_rank import Namespace, Values


def _dense_bytes(tensor: Any) -> bytes:
    size = int(np.prod(tensor.shape)) * tensor.element_size()
    if size and not tensor._is_initialized():
        raise ValueError("the tensor has a shape, and no memory")
    dense = tensor.contiguous().cpu() if size else None
    return ctypes.string_at(dense.data_ptr(), size) if dense is not None else b""


def _layout(tensor: Any) -> wire.Header:
    shape = list(tensor.shape)
    strides = [int(np.prod(shape[dim + 1 :])) for dim in range(len(shape))]
    return {"dtype": str(tensor.dtype).removeprefix("paddle."), "shape": shape, "strides": strides}


def _describe_result(value: Any) -> tuple[wire.Header, bytes]:
    if not isinstance(value, paddle.Tensor):
        return {"text": repr(value)}, b""
    local = value._local_value() if value.is_dist() else value
    entry = {**_layout(local), "offset": 0}
    if value.is_dist():
        entry["global"] = {**_layout(value), "placements": ",".join(map(spell_placement, value.placements))}
    return entry, _dense_bytes(local)


def _describe_buffer(tensor: Any, buffer: wire.Header, storage: Any) -> tuple[wire.Header, bytes]:
    """A call may give a tensor new memory. Its values then stand in for those that it left behind."""
    data = bytearray(_dense_bytes(storage))
    if _layout(tensor)["dtype"] != buffer["dtype"] or list(tensor.shape) != buffer["shape"]:
        return _describe_result(tensor)
    if 0 not in buffer["shape"] and not 0 <= tensor.data_ptr() - storage.data_ptr() < len(data):
        width = tensor.element_size()
        strides = [stride * width for stride in buffer["strides"]]
        place: Any = np.ndarray(buffer["shape"], f"V{width}", data, buffer["offset"] * width, strides)
        place[...] = np.frombuffer(_dense_bytes(tensor), f"V{width}").reshape(buffer["shape"])
    return {key: buffer[key] for key in ("dtype", "shape", "strides", "offset")}, bytes(data)


class Paddle:
    def __init__(self) -> None:
        self.buffers: dict[str, tuple[wire.Header, Any]] = {}

    def join(self, request: wire.Header) -> Namespace:
        rank, world = request["rank"], request["world"]
        self.store = join_ranks(rank, world, request["backend"], request["gpu"], Path(request["store"]))
        return {"rank": rank, "world": world}

    def tensor_of(self, buffer: wire.Header, storage: memoryview) -> Any:
        if not hasattr(paddle, buffer["dtype"]):
            absent(f"the build has no paddle.{buffer['dtype']}")
        owner = bytes_as_tensor(storage)
        self.buffers[buffer["name"]] = buffer, owner
        return view_of(owner, *(buffer[key] for key in ("dtype", "shape", "strides", "offset")))

    def settle(self) -> None:
        if paddle.get_device() != "cpu":
            paddle.device.synchronize()

    def describe(self, name: str, value: Any, is_buffer: bool) -> Values:
        entry, data = _describe_buffer(value, *self.buffers[name]) if is_buffer else _describe_result(value)
        return [{"name": name, **entry, **({} if "text" in entry else {"bytes": len(data)})}], data

    def is_pending(self, value: Any) -> bool:
        return False

    def shortfall(self, error: BaseException) -> wire.Header | None:
        kernel = missing_kernel(error)
        return {"outcome": "absent", "cause": kernel} if kernel else None
