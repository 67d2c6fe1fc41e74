"""torch.compile, for the programs that have the keys `compile`, `dynamic` and `warmup`."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

import torch

from rankdiff_program import Case, require


def fresh_settings(case: Case) -> dict[str, Any]:
    """The keywords for torch.compile, which has then forgotten all that it compiled before."""
    torch.compiler.reset()
    settings: dict[str, Any] = {"backend": case["compile"]}
    if case["dynamic"]:
        settings["dynamic"] = True
    if case["compile"] == "inductor":
        require("torch.compiler.config.cache_key_tag")
        torch.compiler.config.cache_key_tag = uuid.uuid4().hex  # the caches on disk outlive a reset
        settings["options"] = {"compile_threads": 1}
    return settings


def compile_call(case: Case, function: Callable[..., Any]) -> Any:
    """The function as one graph. It returns its result, and whether that came from the graph."""
    return torch.compile(
        lambda *arguments: (function(*arguments), torch.compiler.is_compiling()),
        fullgraph=True,
        **fresh_settings(case),
    )
