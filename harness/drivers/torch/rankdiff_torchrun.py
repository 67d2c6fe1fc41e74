"""Gives a rank the variables that torchrun would, and the store that they point to."""

from __future__ import annotations

import fcntl
import functools
import os
import socket

import torch
import torch.distributed as dist

SIOCGIFADDR = 0x8915


def own_address() -> str:
    """Where the other ranks reach this one: on Gloo's interface. A host's name may lead elsewhere."""
    interface = os.environ["GLOO_SOCKET_IFNAME"].split(",")[0]
    with socket.socket() as probe:
        reply = fcntl.ioctl(probe, SIOCGIFADDR, interface.encode().ljust(40, b"\0"))
    return socket.inet_ntoa(reply[20:24])


@functools.cache
def hosted_store(is_on_one_host: bool) -> dist.TCPStore:
    """It lives as long as the rank. On one host, nothing outside can reach it."""
    listener = socket.create_server(("127.0.0.1" if is_on_one_host else "", 0))
    port = listener.getsockname()[1]
    return dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())


def become_worker(rank: int, world: int, device: torch.device, store: dist.Store) -> dist.TCPStore | None:
    """`store` is the one through which the ranks met. The first rank returns the one that it now hosts."""
    store.set(f"rankdiff/host/{rank}", own_address())
    hosts = [store.get(f"rankdiff/host/{other}").decode() for other in range(world)]
    nodes = list(dict.fromkeys(hosts))
    hosted = hosted_store(len(nodes) == 1) if rank == 0 else None
    if hosted is not None:
        store.set("rankdiff/port", str(hosted.port))
    variables = {
        "RANK": rank,
        "WORLD_SIZE": world,
        "LOCAL_RANK": device.index if device.type == "cuda" else hosts[:rank].count(hosts[rank]),
        "LOCAL_WORLD_SIZE": hosts.count(hosts[rank]),
        "GROUP_RANK": nodes.index(hosts[rank]),
        "GROUP_WORLD_SIZE": len(nodes),
        "ROLE_NAME": "default",
        "ROLE_RANK": rank,
        "ROLE_WORLD_SIZE": world,
        "MASTER_ADDR": "127.0.0.1" if len(nodes) == 1 else hosts[0],
        "MASTER_PORT": store.get("rankdiff/port").decode(),
        "TORCHELASTIC_RUN_ID": "rankdiff",
        "TORCHELASTIC_RESTART_COUNT": 0,
        "TORCHELASTIC_MAX_RESTARTS": 0,
        "TORCHELASTIC_USE_AGENT_STORE": True,
    }
    os.environ.update({name: str(value) for name, value in variables.items()})
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if device.type == "cpu":  # without it, accelerate starts the group and then trains alone
        os.environ.setdefault("ACCELERATE_USE_CPU", "true")
    return hosted
