"""The yardstick of throughput.py for operators: each call and its backward in plain torch, checking nothing.

    bare_operators.py WORLD CALLS FILE   one group makes the calls that call_log.py logged for the file's ids

It runs no twin, and leaves DTensor's sharding cache alone.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor
from torch.utils._pytree import tree_leaves

from bare_ranks import mesh_of, placement


def operand(how: dict[str, Any], mesh: Any) -> Any:
    dtype = getattr(torch, how["dtype"])
    local = torch.full(how["local"], int(dtype.is_floating_point), dtype=dtype)  # zero is always an index
    if not how["placements"]:
        return local
    placements = list(map(placement, how["placements"].split(",")))
    return DTensor.from_local(
        local, mesh, placements, shape=torch.Size(how["shape"]), stride=tuple(how["stride"])
    )


def make_call(call: dict[str, Any]) -> None:
    mesh = mesh_of("x".join(map(str, call["mesh"])), None, False)
    operands = [operand(how, mesh) for how in call["operands"]]
    leaves = [operands[i].requires_grad_() for i in call["leaves"]]
    result = eval(call["source"], {"torch": torch, "F": torch.nn.functional})(*operands)
    outputs = [y for y in tree_leaves(result) if isinstance(y, torch.Tensor) and y.requires_grad]
    if call["order"] and outputs:
        torch.autograd.grad(outputs, leaves, [y.detach() for y in outputs], allow_unused=True)


def run_rank(rank: int, world: int, store: str, calls: Path, cases: list[str]) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=world)
    by_id = {call["id"]: call for call in map(json.loads, (calls / str(rank)).read_text().splitlines())}
    raised = 0
    for case in cases:
        try:
            make_call(by_id[case])
        except Exception:  # a few need more of rankdiff's program than their call
            raised += 1
    if raised > 1 + len(cases) // 20:
        raise SystemExit(f"{raised} of {len(cases)} cases raised")
    dist.barrier()
    os._exit(0)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    size, listed = int(sys.argv[1]), Path(sys.argv[3]).read_text().split()
    with tempfile.TemporaryDirectory() as folder:
        arguments = (size, f"{folder}/store", Path(sys.argv[2]), listed)
        torch.multiprocessing.start_processes(run_rank, arguments, size, start_method="fork")
