"""Under FSDP1, set_state_dict with broadcast_from_rank0 hangs even with plain SGD.

Exits with 1 if the build has the defect, and then prints:
    the ranks wait for each other
"""

import datetime
import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_state_dict
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group(
        "gloo", f"file://{store}", rank=rank, world_size=2, timeout=datetime.timedelta(seconds=5)
    )
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(
        nn.Linear(1, 1), sharding_strategy=ShardingStrategy.NO_SHARD, device_id=CPU
    )
    optimizer = torch.optim.SGD(model.parameters())
    weights, state = get_state_dict(
        model, optimizer, options=StateDictOptions(full_state_dict=True, cpu_offload=True)
    )
    options = StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
    try:
        set_state_dict(model, optimizer, model_state_dict=weights, optim_state_dict=state, options=options)
        dist.monitored_barrier()
    except RuntimeError as timeout:
        raise AssertionError("the ranks wait for each other") from timeout


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
