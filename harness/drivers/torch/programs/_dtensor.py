"""Meshes, placements and DTensors, for the programs that have them."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from rankdiff_notation import mesh_ranks
from rankdiff_program import Case, set_up


@set_up
def _make_mesh(device_type: str, shape: tuple[int, ...], ranks: tuple[int, ...], flatten: int) -> DeviceMesh:
    # torch caches plans by mesh and tells meshes apart by their names, so a flattened one has its own.
    names = tuple(f"{'flat' if flatten else 'dim'}{i}" for i in range(len(shape)))
    mesh = DeviceMesh(device_type, torch.tensor(ranks).view(shape), mesh_dim_names=names)
    if flatten:
        mesh._flatten()
    return mesh


def mesh_of(case: Case, device: torch.device) -> DeviceMesh:
    return _make_mesh(device.type, tuple(case["mesh"]), mesh_ranks(case), case["flatten"])


def placement(text: str) -> Any:
    if text.startswith("SS"):
        from torch.distributed.tensor.placement_types import _StridedShard

        dim, factor = text[2:].split("x")
        return _StridedShard(int(dim), split_factor=int(factor))
    if text.startswith("S"):
        return Shard(int(text[1:]))
    return Replicate() if text == "R" else Partial(text[1:].replace("prod", "product"))


def placements(text: str) -> list[Any]:
    """Reads "S0,Psum"."""
    return [placement(one) for one in text.split(",")]


def as_dtensor(case: Case, name: str, local: torch.Tensor, mesh: DeviceMesh) -> DTensor:
    """Wraps the buffer of that name. The input's dimensions are spelled as in the id, negative ones too."""
    return DTensor.from_local(
        local,
        mesh,
        placements(case["from"] if name == "input" else case[name]["placements"]),
        shape=torch.Size(case["warmup_shape" if name == "warmup_input" else "shape"]),
        stride=tuple(case[name]["stride"]),
    )


def warm_up(case: Case, call: Any, local: torch.Tensor, mesh: DeviceMesh) -> None:
    """The first call of a compiled function, if the case has one."""
    if case["warmup"]:
        call(as_dtensor(case, "warmup_input", local, mesh).requires_grad_(case["order"] > 0))


def chained(case: Case, output: torch.Tensor) -> torch.Tensor:
    return output * output if case["chain"] == "square" else output


def grad_options(case: Case) -> dict[str, bool]:
    return {"create_graph": True} if case["order"] == 2 else {}
