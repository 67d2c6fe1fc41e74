"""After amax or mean with out=, the replicas of an earlier view of that tensor differ.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong result
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.arange(4.0), mesh, [Shard(0)])
    out = distribute_tensor(torch.ones(1), mesh, [Replicate()])
    view = out.view(1)
    try:
        torch.amax(x, 0, keepdim=True, out=out)
    except RuntimeError:  # later releases raise here, which is another defect
        dist.barrier()
        return
    copies = [torch.empty(1), torch.empty(1)]
    dist.all_gather(copies, view.to_local())
    seen, right = copies[0].tolist(), copies[1].tolist()
    assert seen == right, f"wrong result: {seen}, not {right}"
    dist.barrier()


def run(rank: int, store: str) -> None:
    try:
        show(rank, store)
    except Exception:
        traceback.print_exc()  # torch prints only that of the rank which ends first
        raise


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
