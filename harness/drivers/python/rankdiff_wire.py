"""Frames: a JSON header and a block of bytes. docs/architecture.md describes the protocol."""

from __future__ import annotations

import json
import socket
import struct
from typing import Any

Header = dict[str, Any]

PREFIX = struct.Struct("<4sIQ")
MAGIC = b"rdf1"


def send(channel: socket.socket, header: Header, block: bytes = b"") -> None:
    text = json.dumps(header, ensure_ascii=False).encode(errors="replace")
    channel.sendall(PREFIX.pack(MAGIC, len(text), len(block)) + text + block)


def receive(channel: socket.socket) -> tuple[Header, bytearray]:
    """Raises EOFError once the harness has gone."""
    _, header_size, block_size = PREFIX.unpack(_read(channel, PREFIX.size))
    return json.loads(_read(channel, header_size)), _read(channel, block_size)


def _read(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        try:
            count = channel.recv_into(rest)
        except ConnectionError:
            count = 0
        if count == 0:
            raise EOFError
        rest = rest[count:]
    return data
