"""Meshes, placements and distributed tensors, for Paddle's programs."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist

from rankdiff_notation import mesh_ranks
from rankdiff_program import Case, set_up


@set_up
def _make_mesh(shape: tuple[int, ...], ranks: tuple[int, ...]) -> dist.ProcessMesh:
    return dist.ProcessMesh(np.reshape(ranks, shape).tolist(), [f"dim{i}" for i in range(len(shape))])


def mesh_of(case: Case) -> dist.ProcessMesh:
    return _make_mesh(tuple(case["mesh"]), mesh_ranks(case))


def placement(text: str) -> Any:
    if text.startswith("P"):
        return dist.Partial(getattr(dist.ReduceType, f"kRed{text[1:].capitalize()}"))
    return dist.Replicate() if text == "R" else dist.Shard(int(text[1:]))


def placements(text: str) -> list[Any]:
    """Reads "S0,Psum"."""
    return [placement(one) for one in text.split(",")]


def as_distributed(case: Case, name: str, local: paddle.Tensor, mesh: dist.ProcessMesh) -> paddle.Tensor:
    """Wraps the buffer of that name."""
    if case[name]["is_even"]:
        from paddle.distributed.auto_parallel.api import dtensor_from_local

        return dtensor_from_local(local, mesh, placements(case[name]["placements"]))
    # dtensor_from_local takes no global shape, so this is the constructor that Paddle's own layers use.
    return paddle.Tensor(
        local,
        dims=case["shape"],
        process_mesh=mesh,
        placements=placements(case[name]["placements"]),
        place=local.place,
    )
