"""fully_shard's fp8 all-gather crashes on a weight that the ranks do not divide.

Exits with 1 if the build has the defect, and then prints:
    SIGABRT
"""

import contextlib
import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torchao.float8 import Float8LinearConfig, convert_to_float8_training


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    config = Float8LinearConfig(enable_fsdp_float8_all_gather=True, emulate=True)
    layer = convert_to_float8_training(torch.nn.Linear(16, 17), config=config)
    fully_shard(layer, mesh=init_device_mesh("cpu", (2,)))
    with contextlib.suppress(RuntimeError):  # all that a rank sees of its peer's crash
        layer(torch.ones(16, 16))
        dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
