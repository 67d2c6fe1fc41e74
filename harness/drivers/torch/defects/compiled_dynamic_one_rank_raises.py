"""With dynamic shapes and a gradient, such a call fails to compile on one rank, and the other waits for ever.

Exits with 1 if the build has the defect, and then prints:
    but is output; and the other rank never returns
"""

import os
import tempfile
import time
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.ones(2, 4, 6), mesh, [Shard(0)]).requires_grad_()
    mask = distribute_tensor(torch.ones(2, 4, 6, dtype=torch.bool), mesh, [Shard(1)])
    call = torch.compile(lambda x, mask: x.masked_fill(mask, 0), backend="aot_eager", dynamic=True)
    ended = dist.FileStore(f"{store}-ended", 2)
    try:
        call(x, mask)
    except Exception as error:
        time.sleep(5)
        other = "has ended too" if ended.add("ranks", 1) == 2 else "never returns"
        cause = next(line for line in str(error).splitlines() if "Node" in line)
        raise RuntimeError(f"{cause}; and the other rank {other}") from error
    ended.add("ranks", 1)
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
