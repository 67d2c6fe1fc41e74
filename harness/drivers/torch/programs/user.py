"""One of the user's own cases."""

from __future__ import annotations

import torch

from rankdiff_program import Case, Results, set_up
from rankdiff_user import run_case


@set_up
def make_mesh(device_type: str, shape: tuple[int, ...]) -> object:
    from torch.distributed.device_mesh import init_device_mesh

    return init_device_mesh(device_type, shape)


def run(case: Case, rank: int, device: torch.device) -> Results:
    mesh = make_mesh(device.type, tuple(case["mesh"]))
    name = case["id"].rpartition("=")[2]  # `case["name"]` would be None for a function called "none"
    returned, expected = run_case(name, rank, mesh, device)
    return locals()
