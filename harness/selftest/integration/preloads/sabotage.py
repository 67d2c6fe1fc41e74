"""Lets the fault campaign make a rank misbehave at any moment, by a real-time signal."""

import os
import signal
import socket
import stat
import struct
from pathlib import Path


def flood(megabytes):
    for _ in range(megabytes):
        os.write(1, b"noise \xff\n" * (1 << 17))


def send_to_harness(data):
    for descriptor in [int(link.name) for link in Path("/proc/self/fd").iterdir()]:
        if Path(f"/proc/self/fd/{descriptor}").exists() and stat.S_ISSOCK(os.fstat(descriptor).st_mode):
            with socket.socket(fileno=os.dup(descriptor)) as channel:
                if channel.family == socket.AF_UNIX:
                    return channel.sendall(data)
    raise OSError("there is no channel")


def prefix(header_size, block_size):
    return struct.pack("<4sIQ", b"rdf1", header_size, block_size)


ACTS = [
    lambda: os._exit(0),
    lambda: flood(100),
    lambda: flood(10**9),
    lambda: send_to_harness(b"no frame"),
    lambda: send_to_harness(prefix(2, 1 << 60) + b"{}"),
    lambda: send_to_harness(prefix(2, 1 << 33) + b"{}"),
    lambda: send_to_harness(prefix(3, 0) + b"[[["),
]
for number, act in enumerate(ACTS):
    signal.signal(signal.SIGRTMIN + 1 + number, lambda *_, act=act: act())
