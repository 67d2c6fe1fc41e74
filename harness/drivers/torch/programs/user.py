"""One of the user's own cases: a function, a parity case or a command."""

from __future__ import annotations

from pathlib import Path

import torch
import torch.distributed as dist

from rankdiff_command import COMMANDS, run_command
from rankdiff_groups import stop_sharing_groups
from rankdiff_parity import run_parallel, run_whole, run_whole_in_16_bits
from rankdiff_program import Case, Results, declared, set_up
from rankdiff_torchrun import become_worker
from rankdiff_user import case_named, run_case


def name_of(case: Case) -> str:
    return str(case["id"].rpartition("=")[2])  # `case["name"]` would be None for a function called "none"


@set_up
def make_mesh(device_type: str, shape: tuple[int, ...], names: tuple[str, ...]) -> object:
    from torch.distributed.device_mesh import init_device_mesh

    stop_sharing_groups()
    return init_device_mesh(device_type, shape, mesh_dim_names=names or None)


def mesh_for(case: Case, device: torch.device) -> object:
    shape = tuple(case["mesh"])
    return make_mesh(device.type, shape, case_named(name_of(case)).meshes.get(shape, ()))


def run(case: Case, rank: int, world: int, device: torch.device, store: dist.Store) -> Results:
    hosted = become_worker(rank, world, device, store)
    if name_of(case) in COMMANDS:
        run_command(COMMANDS[name_of(case)], case["backend"], store, hosted)
        return {"returned": {}, "expected": {}}
    returned, expected = run_case(name_of(case), rank, mesh_for(case, device), device)
    return locals()


def whole(case: Case, device: torch.device, store: dist.Store, shared_folder: str) -> Results:
    become_worker(0, 1, device, store)
    returned, declared["account"] = run_whole(
        case_named(name_of(case)), Path(shared_folder), case["dtype"], device
    )
    return {"returned": returned, "expected": {}}


def whole_in_16_bits(case: Case, device: torch.device, store: dist.Store, shared_folder: str) -> Results:
    become_worker(0, 1, device, store)
    declared["account"] = run_whole_in_16_bits(
        case_named(name_of(case)), Path(shared_folder), case["dtype"], device
    )
    return {"returned": {}, "expected": {}}


def parallel(
    case: Case, rank: int, world: int, device: torch.device, store: dist.Store, shared_folder: str
) -> Results:
    become_worker(rank, world, device, store)
    returned, declared["account"] = run_parallel(
        case_named(name_of(case)), Path(shared_folder), case["dtype"], device, mesh_for(case, device)
    )
    return {"returned": returned, "expected": {}}
