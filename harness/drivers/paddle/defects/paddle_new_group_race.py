"""new_group may read the addresses that an earlier group left in the store.

Exits with 1 if the build has the defect, and then prints:
    bytes.size()
"""

import multiprocessing
import multiprocessing.connection
import os
import socket
import sys
import time
from multiprocessing.synchronize import Barrier

import paddle
import paddle.distributed as dist

WORLD = 4
ATTEMPTS = 100  # it is a race


def join_and_show(rank: int, master: str, joined: Barrier) -> None:
    os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=str(WORLD), PADDLE_MASTER=master)
    os.environ.update(PADDLE_CURRENT_ENDPOINT=master, PADDLE_TRAINER_ENDPOINTS=",".join([master] * WORLD))
    os.environ.update(PADDLE_DISTRI_BACKEND="gloo", GLOO_SOCKET_IFNAME="lo")
    time.sleep(0.2 * (rank > 0))  # rank 0 opens the store
    paddle.set_device("cpu")
    dist.init_parallel_env()
    joined.wait()
    dist.new_group([1, 2, 3])
    joined.wait()  # the others may still need this rank's connections


def a_rank_fails() -> bool:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        master = f"127.0.0.1:{probe.getsockname()[1]}"
    fork = multiprocessing.get_context("fork")
    joined = fork.Barrier(WORLD)
    ranks = [fork.Process(target=join_and_show, args=(rank, master, joined)) for rank in range(WORLD)]
    for process in ranks:
        process.start()
    ended = multiprocessing.connection.wait([process.sentinel for process in ranks], 30)
    for process in ranks:
        if process.sentinel not in ended:
            process.kill()
        process.join()
    return any(process.exitcode == 1 for process in ranks)


if __name__ == "__main__":
    sys.exit(any(a_rank_fails() for _ in range(ATTEMPTS)))
