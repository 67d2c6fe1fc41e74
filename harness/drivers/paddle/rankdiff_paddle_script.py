"""The parts of a stand-alone script that are Paddle's own. A script takes those that it calls."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import paddle

from rankdiff_paddle_ranks import bytes_as_tensor, join_ranks, missing_kernel, spell_placement, view_of
from rankdiff_program import Case

__all__ = ["bytes_as_tensor", "missing_kernel", "view_of"]  # a script's own lines call them


def join(case: Case, rank: int, folder: str) -> Any:
    return join_ranks(rank, case["world"], case["backend"], rank, Path(folder, "port"))


def finish(case: Case) -> None:
    if case["backend"] == "nccl":
        paddle.device.synchronize()


def contents(tensor: Any) -> tuple[str, list[int], list[Any]]:
    local = tensor._local_value() if tensor.is_dist() else tensor
    dtype = str(local.dtype).removeprefix("paddle.")
    wide = local.contiguous().astype("float32") if "float" in dtype and local.element_size() < 4 else local
    elements = wide.numpy().flatten() if 0 not in local.shape else np.zeros(0)
    return dtype, list(local.shape), (elements.view("uint8") if dtype == "bool" else elements).tolist()


def placements_of(tensor: Any) -> list[str]:
    return list(map(spell_placement, tensor.placements))


def rounded(numbers: list[Any], dtype: str) -> list[Any]:
    return contents(paddle.to_tensor(np.array(numbers)).astype(dtype))[2] if numbers else []
