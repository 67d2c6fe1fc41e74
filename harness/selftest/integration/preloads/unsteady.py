"""Makes all_reduce add 1 on rank 0: always if $BAD is set, and else as the number of elements says."""

import os
from pathlib import Path

import torch.distributed as dist

stock = dist.all_reduce
calls = []


def attempts_before(name):
    with Path(os.environ["COUNTERS"], name).open("a") as counter:
        return counter.tell() + counter.write("x") - 1


def is_bad(count):
    calls.append(count)
    if count == 22:
        return len(calls) > 1
    if count == 23:
        return attempts_before("first") == 0
    if count == 24:
        return attempts_before("third") % 3 == 0
    if count == 25:
        return attempts_before("two of three") % 3 > 0
    return "BAD" in os.environ


def all_reduce(tensor, **options):
    stock(tensor, **options)
    if dist.get_rank() == 0 and is_bad(tensor.numel()):
        tensor.add_(1)


dist.all_reduce = all_reduce
