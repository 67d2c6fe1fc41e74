"""Under FSDP1's mixed precision, a forward without a backward keeps the next gradient from being reduced.

Exits with 1 if the build has the defect, and then prints:
    the gradient is not reduced
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecision, ShardingStrategy

CPU = torch.device("cpu")


def step(width: int, inputs: list[int], **options: object) -> object:
    """The largest gradient and how far a weight falls, or the optimizer's error."""
    linear = nn.Linear(width, 1, bias=False)
    nn.init.zeros_(linear.weight)
    precision = MixedPrecision(torch.bfloat16, reduce_dtype=torch.float32)
    model = FullyShardedDataParallel(linear, mixed_precision=precision, device_id=CPU, **options)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    model(torch.ones(width))
    for x in inputs:
        model(torch.full((width,), float(x))).sum().backward()
    norm = model.clip_grad_norm_(1024, torch.inf).item()
    try:
        optimizer.step()
    except RuntimeError as error:
        return error
    return norm, -next(model.parameters()).flatten()[0].item()


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    results = {
        "rounded": (step(4, [256, 1]), 257),
        "left out": (step(4, [256, 1], use_orig_params=True), 257),
        "missing": (step(4, [1], use_orig_params=True), 1),
        "not averaged": (step(4, [1 + 2 * rank], sharding_strategy=ShardingStrategy.NO_SHARD), 2),
        "whole": (step(4, [1]), 1),
        "whole, beside a shard of one element": (step(2, [1]), 1),
    }
    dist.barrier()
    wrong = [f"{name}: got {got}, expected {x}" for name, (got, x) in results.items() if got != (x, x)]
    assert not wrong, f"the gradient is not reduced: {wrong}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
