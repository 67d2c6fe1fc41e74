"""The parts of a stand-alone script that are torch's own. A script takes those that it calls."""

from __future__ import annotations

import math
import os
import sys
from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case
from rankdiff_tensors import spell_placement
from rankdiff_torch import use_gpu


def join(case: Case, rank: int, folder: str) -> dist.Store:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    if case["backend"] == "nccl":
        use_gpu(torch.device("cuda", rank % torch.cuda.device_count()))
    store = dist.FileStore(f"{folder}/store", case["world"])
    dist.init_process_group(case["backend"], store=store, rank=rank, world_size=case["world"])
    return store


def finish(case: Case) -> None:
    if case["backend"] == "nccl":
        torch.cuda.synchronize()


def contents(tensor: Any) -> tuple[str, list[int], list[Any]]:
    local = getattr(tensor, "_local_tensor", tensor)
    flat = (local.view(torch.uint8) if local.dtype == torch.bool else local).flatten()
    return str(local.dtype).removeprefix("torch."), list(local.shape), flat.tolist()


def placements_of(tensor: Any) -> list[str]:
    return list(map(spell_placement, tensor.placements))


def rounded(numbers: list[Any], dtype: str) -> list[Any]:
    if numbers and isinstance(numbers[0], int):
        wide = torch.tensor([(number + 2**63) % 2**64 - 2**63 for number in numbers])
    else:
        wide = torch.tensor(numbers, dtype=torch.complex128 if "complex" in dtype else torch.float64)
    return contents(wide.to(getattr(torch, dtype)))[2]


def strided(value: torch.Tensor, strides: list[int], offset: int) -> torch.Tensor:
    """The value as a view with these strides, amid other bytes."""
    size = (offset + 3 * value.numel() + 64) * value.element_size()
    memory = (torch.randint(65, 78, [size]) + dist.get_rank() % 13).to(value.device, torch.uint8)
    return value.new_empty(0).set_(memory.untyped_storage(), offset, value.shape, strides).copy_(value)


def bytes_round(view: torch.Tensor) -> str:
    """The storage, with zeros for the view's own elements."""
    memory = view.untyped_storage().clone()
    view.new_empty(0).set_(memory, view.storage_offset(), view.shape, view.stride()).zero_()
    return bytes(memory.tolist()).hex()


def expect_twin(actual: dict[str, Any], twin: dict[str, Any], bound: float, zero_is_none: list[str]) -> None:
    """The bound is relative to the largest value of that step and kind."""
    for name in {**twin, **actual}:
        _, step, kind, tensor = name.split("/")
        got: Any = actual.get(name)
        right: Any = twin.get(name)
        got = got.full_tensor() if hasattr(got, "full_tensor") else got
        if got is None or right is None:
            is_due = got is not None or (kind == "gradient" and f"/step 0/parameter/{tensor}" in actual)
            fits = not is_due or (kind in zero_is_none and not (right if got is None else got).any())
        else:
            scale = max(x.abs().max() for other, x in twin.items() if other.startswith(f"/{step}/{kind}/"))
            fits = got.shape == right.shape and (got.to(right.device) - right).abs().max() <= bound * scale
        if not fits:
            print(f"in {step}, the {kind} of {tensor} is WRONG\n  expected {right}\n  actual   {got}")
            sys.exit(1)


def expect_same_calls(actual: dict[str, Any], twin: dict[str, Any], bound: float, least: float) -> None:
    """The bound is relative to the largest value, or to `least`. A random draw needs only the same form."""
    for name in {**twin, **actual}:
        got: Any = actual.get(name)
        right: Any = twin.get(name)
        print(f"{name}\n  expected {right}\n  actual   {got}")
        if hasattr(got, "placements"):
            kept = [p if not p.is_partial() else torch.distributed.tensor.Replicate() for p in got.placements]
            due = torch.distributed.tensor.distribute_tensor(torch.ones(got.shape), got.device_mesh, kept)
            assert (got._local_tensor.shape, got._local_tensor.dtype) == (due._local_tensor.shape, got.dtype)
            got = got.full_tensor()
        scale = max([least, *right.nan_to_num(0, 0, 0).double().abs().flatten().tolist()])
        allowed = math.inf if "/draw/" in name else bound * scale
        torch.testing.assert_close(got, right, rtol=0, atol=allowed, equal_nan=True)
