"""The mesh of the programs that have no key for one."""

from __future__ import annotations

from typing import Any

from rankdiff_program import set_up


@set_up
def first_ranks(device_type: str, count: int) -> Any:
    from torch.distributed.device_mesh import DeviceMesh

    return DeviceMesh(device_type, list(range(count)))
