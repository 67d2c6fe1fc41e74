"""Makes rank 1 misbehave in an all-reduce, in a way chosen by the number of elements."""

import os
import signal
import time

import torch.distributed as dist

stock = dist.all_reduce
spoiled = []


def all_reduce(tensor, **options):
    count = tensor.numel() if dist.get_rank() == 1 else 0
    if count == 11:
        os.kill(os.getpid(), signal.SIGSEGV)
    if count == 12:
        time.sleep(3600)
    if count == 13:
        try:
            raise KeyError("the first exception")
        except KeyError as error:
            raise ValueError("the second exception") from error
    if count == 14:
        os._exit(0)
    if count == 15:
        print("noise \udcff".encode(errors="surrogateescape") * 100_000)
    if count == 16:
        spoiled.append(True)  # harmless here, but it breaks the next case in this process
    stock(tensor, **options)
    if count == 17 and spoiled:
        tensor.zero_()
    if count == 18:
        tensor.as_strided((1,), (1,), tensor.storage_offset() + count).zero_()


dist.all_reduce = all_reduce
