"""Notes where each rank runs its all-reduces, and holds them for as long as the file $GATE/closed exists."""

import os
import time
from pathlib import Path

import torch.distributed as dist

stock = dist.all_reduce
gate = Path(os.environ["GATE"])


def all_reduce(*arguments, **options):
    network = Path("/proc/self/ns/net").stat().st_ino
    (gate / f"world{dist.get_world_size()}-rank{dist.get_rank()}-in-{network}").touch()
    while (gate / "closed").exists():
        time.sleep(0.05)
    return stock(*arguments, **options)


dist.all_reduce = all_reduce
