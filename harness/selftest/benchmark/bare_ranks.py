"""The yardsticks of throughput.py: redistributions with their backward, in plain torch, checking nothing.

    bare_ranks.py loop WORLD FILE    one group runs every case of the file
    bare_ranks.py spawn WORLD FILE   each case gets new processes, as in torch's own DTensor tests

The tensors are contiguous ones, whatever layout and values a case names, which is less work than rankdiff's.
"""

from __future__ import annotations

import functools
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch._dynamo  # or each rank would import it by itself
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor.placement_types import _StridedShard

TYPES = {"f64": "float64", "f32": "float32", "f16": "float16", "bf16": "bfloat16", "c64": "complex64"}
TYPES |= {name: f"float8_{name}" for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")}


def extents(text: str) -> list[int]:
    return [] if text == "scalar" else list(map(int, text.split("x")))


def placement(text: str) -> Any:
    if text.startswith("SS"):
        dim, factor = extents(text[2:])
        return _StridedShard(dim, split_factor=factor)
    if text.startswith("S"):
        return Shard(int(text[1:]))
    return Replicate() if text == "R" else Partial(text[1:].replace("prod", "product"))


@functools.cache
def mesh_of(shape: str, ranks: str | None, flatten: bool) -> Any:
    order = list(map(int, ranks.split(","))) if ranks else list(range(dist.get_world_size()))
    names = tuple(f"{'flat' if flatten else 'dim'}{i}" for i in range(len(extents(shape))))
    mesh = DeviceMesh("cpu", torch.tensor(order).view(extents(shape)), mesh_dim_names=names)
    if flatten:
        mesh._flatten()
    return mesh


def ones(mesh: Any, shape: list[int], placements: list[Any], dtype: Any) -> Any:
    local = list(shape)
    for each, ranks, index in zip(placements, mesh.shape, mesh.get_coordinate()):
        if hasattr(each, "dim"):
            runs = chunk_sizes(local[each.dim], getattr(each, "split_factor", 1))
            local[each.dim] = sum(chunk_sizes(run, ranks)[index] for run in runs)
    strides = torch.empty(shape, device="meta").stride()
    return DTensor.from_local(
        torch.ones(local, dtype=dtype), mesh, placements, shape=torch.Size(shape), stride=strides
    )


def chunk_sizes(size: int, count: int) -> list[int]:
    most = -(-size // count)
    return [max(0, min(most, size - i * most)) for i in range(count)]


def run_case(case: str) -> None:
    keys = dict(part.split("=") for part in case.split("/")[1:])
    mesh, shape = mesh_of(keys["mesh"], keys.get("ranks"), "flatten" in keys), extents(keys["shape"])
    keys.setdefault("incoming", ",".join("R" if p[0] == "P" else p for p in keys["to"].split(",")))
    source, target, incoming = (
        list(map(placement, keys[key].split(","))) for key in ("from", "to", "incoming")
    )
    casts = {
        key: getattr(torch, TYPES[keys[key]]) for key in ("forward_dtype", "backward_dtype") if key in keys
    }
    x = ones(mesh, shape, source, getattr(torch, TYPES[keys.get("dtype", "f32")])).requires_grad_()
    y = x.redistribute(mesh, target, async_op="async" in keys, **casts)
    torch.autograd.grad(y * y if "chain" in keys else y, x, ones(mesh, shape, incoming, y.dtype))


def run_rank(rank: int, world: int, store: str, cases: list[str]) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=world)
    refused = 0
    for case in cases:
        try:
            run_case(case)
        except (RuntimeError, ValueError, AssertionError):  # for a few, that is the right answer
            refused += 1
    if refused > 1 + len(cases) // 20:
        raise SystemExit(f"{refused} of {len(cases)} cases raised")
    dist.barrier()
    os._exit(0)


def run_group(world: int, cases: list[str], method: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(
            run_rank, (world, f"{folder}/store", cases), world, start_method=method
        )


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    listed = Path(sys.argv[3]).read_text().split()
    for some in [listed] if sys.argv[1] == "loop" else [[case] for case in listed]:
        run_group(int(sys.argv[2]), some, "fork" if sys.argv[1] == "loop" else "spawn")
