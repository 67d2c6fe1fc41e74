"""Prints how many subgroups the torch driver makes on NCCL for each list of case ids on standard input.

It runs under a build's interpreter, as rank 0 of torch's `fake` backend, and calls the programs' own set-ups.
"""

import importlib
import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore

DRIVERS = Path(__file__).parents[2] / "drivers"
sys.path[:0] = [str(DRIVERS / "python"), str(DRIVERS / "torch")]


def program(name):
    return importlib.import_module(f"programs.{name}")


def set_up(case, world):
    """Returns the name of a group that is not made through `new_group`, if it needs one."""
    suite, *settings = case.split("/")
    keys = dict(setting.split("=", 1) for setting in settings)
    shape = [int(size) for size in keys.get("mesh", "1").split("x")]
    if suite == "collective" and keys.get("group") == "sub":
        program("collective").make_group("sub", "nccl", 0, world, None)
    elif suite == "train":
        pp, dp, tp, replicas = (int(keys.get(key, 0)) for key in ("pp", "dp", "tp", "replicas"))
        program("_train_parallel").make_mesh("cpu", pp, dp, replicas or None, tp)
        if keys.get("resume") == "remeshed":
            program("_train_parallel").make_mesh("cpu", pp, dp, 2 * (not replicas), tp)
    elif suite == "fsdp":
        program("fsdp").make_mesh("cpu", tuple(shape))
        program("_meshes").first_ranks("cpu", int(keys.get("other_world", world)))
    elif "mesh" in keys:
        mesh = {"mesh": shape, "ranks": keys.get("ranks", ",".join(map(str, range(world))))}
        program("_dtensor").mesh_of({**mesh, "flatten": int(keys.get("flatten", 0))}, torch.device("cpu"))
    return "raw" if keys.get("group") == "raw" else "gloo" if "store" in keys else ""


def subgroups_for(world, cases):
    for name in [name for name in sys.modules if name.startswith("programs")]:
        del sys.modules[name]  # with the meshes that they keep
    torch.distributed.device_mesh.new_group = dist.new_group
    importlib.import_module("rankdiff_groups").share_groups_between_meshes()
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=world)
    others = {set_up(case, world) for case in cases} - {""}
    count = dist.get_pg_count() - 1 + len(others)
    dist.destroy_process_group()
    return count


print(json.dumps([subgroups_for(world, cases) for world, cases in json.load(sys.stdin)]))
