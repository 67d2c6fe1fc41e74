"""How Paddle's ranks meet, and how bytes become its tensors."""

from __future__ import annotations

import contextlib
import os
import re
import socket
import time
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddle.distributed as dist


def serve_store() -> tuple[Any, int]:
    """Paddle's store listens on every interface, so its socket is replaced before a rank learns the port."""
    paddle.set_flags({"FLAGS_tcp_store_using_libuv": False})  # libuv would not notice the new socket
    with socket.create_server(("127.0.0.1", 0)) as probe:
        first_port = probe.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as loopback:
        store = paddle.base.core.TCPStore("127.0.0.1", first_port, True, 1)
        for link in list(Path("/proc/self/fd").iterdir()):
            with contextlib.suppress(OSError), socket.fromfd(int(link.name), socket.AF_INET, 1) as found:
                if found.getsockname() == ("0.0.0.0", first_port):
                    os.dup2(loopback.fileno(), int(link.name))
                    found.shutdown(socket.SHUT_RDWR)
        store.add("wake", 1)  # its thread then polls the new socket
        return store, loopback.getsockname()[1]


def join_ranks(rank: int, world: int, backend: str, gpu: int, meeting: Path) -> Any:
    """Returns the store, which rank 0 must keep."""
    served = None
    if rank == 0:
        served, port = serve_store()
        meeting.with_suffix(".new").write_text(str(port))
        meeting.with_suffix(".new").rename(meeting)
    while not meeting.exists():
        time.sleep(0.002)
    port = int(meeting.read_text())
    endpoints = [f"127.0.0.1:{port + other}" for other in range(world)]  # only the first is ever opened
    os.environ.update(
        PADDLE_TRAINER_ID=str(max(rank, 1)),  # rank 0 would serve a second store
        PADDLE_TRAINERS_NUM=str(world),
        PADDLE_MASTER=endpoints[0],
        PADDLE_CURRENT_ENDPOINT=endpoints[rank],
        PADDLE_TRAINER_ENDPOINTS=",".join(endpoints),
        PADDLE_DISTRI_BACKEND=backend,
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        GLOO_SOCKET_IFNAME="lo",
        FLAGS_selected_gpus=str(gpu),
    )
    client = paddle.base.core.create_or_get_global_tcp_store()
    os.environ["PADDLE_TRAINER_ID"] = str(rank)
    paddle.set_device(f"gpu:{gpu}" if backend == "nccl" else "cpu")
    dist.init_parallel_env()
    return served or client


def view_of(storage: Any, dtype: str, shape: list[int], strides: list[int], offset: int) -> Any:
    """A view into a tensor of bytes. The offset counts elements."""
    owner = storage.view(dtype)
    if not shape or 0 in shape:  # as_strided takes neither
        return owner._slice(offset, offset + 1).view([]) if not shape else paddle.empty(shape, dtype)
    return paddle.as_strided(owner, shape, strides, offset * owner.element_size())


def bytes_as_tensor(data: bytes | memoryview) -> Any:
    return paddle.to_tensor(np.frombuffer(data, np.uint8))


def spell_placement(placement: Any) -> str:
    if placement.is_shard():
        dim: str = re.findall(r"-?\d+", str(placement))[0]  # a nested shard has no get_dim
        return f"S{dim}"
    return "P" + placement.reduce_type().name.removeprefix("kRed").lower() if placement.is_partial() else "R"


def missing_kernel(error: BaseException) -> str:
    """What the build has no kernel for on this device (P5), if that is all that the exception says."""
    found = re.search(
        r"Unimplemented cpu kernel[^.(]*|The kernel (?:with key .*? of kernel )?`\w+` is not registered"
        r"|ProcessGroup\w* does not support \w+|^No CUDA device found"
        r'|function "\w+" is not implemented for data type `\w+`',
        " ".join(str(error).split()),
    )
    return found[0].strip() if found else ""
