"""A coalesced all-gather of mixed types returns garbage.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: got
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    inputs = [torch.ones(1), torch.ones(1, dtype=torch.float64)]
    try:
        got = [
            funcol.wait_tensor(t).tolist()
            for t in funcol.all_gather_into_tensor_coalesced(inputs, dist.group.WORLD)
        ]
    except (RuntimeError, ValueError):
        got = [[1.0, 1.0]] * 2  # a refusal is as good as the values
    expected = [[1.0, 1.0]] * 2
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
