"""nn.functional.gather and scatter fail on a subgroup.

Exits with 1 if the build has the defect, and then prints:
    failed: ['gather', 'scatter']
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as dist_nn


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    group = dist.new_group([1])
    dist.barrier()
    failed = []
    for name, argument in [("gather", torch.ones(1)), ("scatter", [torch.ones(1)])] * rank:
        try:
            getattr(dist_nn, name)(argument, 1, group)
        except ValueError as error:
            print(name, error)
            failed.append(name)
    assert not failed, f"failed: {failed}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
