"""Lets meshes share their process groups, since on NCCL each takes seconds and GPU memory to set up."""

from __future__ import annotations

import functools
import importlib
from typing import Any


def share_groups_between_meshes() -> None:
    """A mesh dimension gets the group that an earlier one with the same ranks and options got.

    torch does the same for a dimension that has all ranks. Every rank asks for every group, also for those
    that it is no member of, so all ranks agree on which exist.
    """
    try:
        device_mesh: Any = importlib.import_module("torch.distributed.device_mesh")
        new_group = device_mesh.new_group
    except (ImportError, AttributeError):
        return  # the build makes its meshes in another way
    made: dict[str, Any] = {}

    def shared_group(*arguments: Any, **options: Any) -> Any:
        if options.get("pg_options") is not None:
            return new_group(*arguments, **options)
        key = repr((arguments, sorted({**options, "group_desc": None}.items())))
        if key not in made:
            made[key] = new_group(*arguments, **options)
        return made[key]

    device_mesh.new_group = functools.wraps(new_group)(shared_group)


def stop_sharing_groups() -> None:
    """The user's own code gets the groups that it would get in training."""
    device_mesh: Any = importlib.import_module("torch.distributed.device_mesh")
    if getattr(getattr(device_mesh, "new_group", None), "__globals__", None) is globals():
        device_mesh.new_group = device_mesh.new_group.__wrapped__
