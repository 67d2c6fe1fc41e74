"""get_model_state_dict fails if a unit of FSDP1 has extra state.

Exits with 1 if the build has the defect, and then prints:
    has no attribute '_extra_state'
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import get_model_state_dict
from torch.distributed.fsdp import FullyShardedDataParallel


class Layer(nn.Linear):  # type: ignore[misc]
    def get_extra_state(self) -> int:
        return 1


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    cpu = torch.device("cpu")
    unit = FullyShardedDataParallel(Layer(1, 1), device_id=cpu)
    model = FullyShardedDataParallel(nn.Sequential(unit), device_id=cpu)
    assert get_model_state_dict(model)["0._extra_state"] == 1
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
