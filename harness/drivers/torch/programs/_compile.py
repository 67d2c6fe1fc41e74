"""torch.compile, for the programs that have the keys `compile`, `dynamic` and `warmup`."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import torch

from rankdiff_program import Case, require


def compile_call(case: Case, function: Callable[..., Any]) -> Any:
    """The function as one graph. It returns its result, and whether that came from the graph."""
    torch.compiler.reset()
    settings: dict[str, Any] = {"dynamic": True} if case["dynamic"] else {}
    if case["compile"] == "inductor":
        require("torch.compiler.config.cache_key_tag")
        torch.compiler.config.cache_key_tag = uuid.uuid4().hex  # the caches on disk outlive a reset
        settings["options"] = {"compile_threads": 1}
    return torch.compile(
        lambda *arguments: (function(*arguments), torch.compiler.is_compiling()),
        backend=case["compile"],
        fullgraph=True,
        **settings,
    )
