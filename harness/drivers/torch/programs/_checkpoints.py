"""Saving and loading with torch.distributed.checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def transfer(call: Callable[..., Any], state: Any, path: str, group: Any = None) -> Any:
    """Saves or loads the state, and returns it."""
    from torch.distributed.checkpoint import CheckpointException

    try:
        call(state, checkpoint_id=path, process_group=group)
        return state
    except CheckpointException as error:  # it is no Exception, and its first line names no cause
        text = f"{next(iter(error.failures.values()))[0]!s}\n{error}"
    raise RuntimeError(text)
