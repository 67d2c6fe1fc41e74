"""The functional all-reduce hits an internal assertion for a complex product, min or max.

Exits with 1 if the build has the defect, and then prints:
    INTERNAL ASSERT FAILED
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    try:
        funcol.wait_tensor(funcol.all_reduce(torch.tensor([1j]), "max", dist.group.WORLD))
    except (RuntimeError, ValueError) as refusal:
        assert "INTERNAL ASSERT" not in str(refusal), refusal


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
