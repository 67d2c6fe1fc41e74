"""dtensor_from_local gives the wrong global shape if a Shard's dimension is negative.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: got [2, 2], expected [4, 2]
"""

import multiprocessing
import os
import signal
import socket
import sys
import time
from multiprocessing.synchronize import Barrier

import paddle
import paddle.distributed as dist
from paddle.distributed.auto_parallel.api import dtensor_from_local

WORLD = 2
WITNESS = 0  # the rank whose end is the verdict


def show(rank: int) -> None:
    paddle.disable_signal_handler()  # it prints the C++ stack, but can hang
    mesh = dist.ProcessMesh([0, 1])
    x = dtensor_from_local(paddle.ones([2, 2]), mesh, [dist.Shard(-2)])
    assert x.shape == [4, 2], f"got {list(x.shape)}, expected [4, 2]"


def join_and_show(rank: int, master: str, joined: Barrier) -> None:
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=str(WORLD), PADDLE_MASTER=master)
    os.environ.update(PADDLE_CURRENT_ENDPOINT=master, PADDLE_TRAINER_ENDPOINTS=",".join([master] * WORLD))
    os.environ.update(PADDLE_DISTRI_BACKEND="gloo", GLOO_SOCKET_IFNAME="lo")
    time.sleep(0.2 * (rank > 0))  # rank 0 opens the store
    paddle.set_device("cpu")
    dist.init_parallel_env()
    joined.wait()
    try:
        show(rank)
    finally:
        if rank != WITNESS:
            signal.pause()  # the witness may still need this rank's connections


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as probe:
        master = f"127.0.0.1:{probe.getsockname()[1]}"
    fork = multiprocessing.get_context("fork")
    joined = fork.Barrier(WORLD)
    ranks = [fork.Process(target=join_and_show, args=(rank, master, joined)) for rank in range(WORLD)]
    for process in ranks:
        process.start()
    ranks[WITNESS].join(60)
    code = ranks[WITNESS].exitcode
    for process in ranks:
        process.kill()
    print(f"rank {WITNESS} ended with {code}")
    sys.exit(code != 0)
