"""FSDP1 garbles a name that ends in _fsdp_wrapped_module. state_dict() of such a model raises.

Exits with 1 if the build has the defect, and then prints:
    got ['myweight'], expected ['my_fsdp_wrapped_module.weight']
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = torch.nn.ModuleDict({"my_fsdp_wrapped_module": torch.nn.Linear(2, 2, bias=False)})
    expected = [name for name, _ in model.named_parameters()]
    sharded = FullyShardedDataParallel(model, device_id=torch.device("cpu"))
    with FullyShardedDataParallel.summon_full_params(sharded):
        got = [name for name, _ in sharded.named_parameters()]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"
    assert list(sharded.state_dict()) == expected


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
