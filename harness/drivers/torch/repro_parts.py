"""The parts from which stand-alone scripts are put together. Each script takes those that it uses."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import inspect
import multiprocessing
import os
import pickle
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist

# Each script defines these for itself.
WORLD, BACKEND, TIMEOUT = 2, "gloo", 30
case: Callable[..., None] = print

# What a rank can come to. The highest decides the exit code.
RIGHT, UNANSWERED, REFUSED, UNTESTED, WRONG = range(5)

GUARDED: list[tuple[str, torch.Tensor, torch.Tensor, torch.Tensor, bool]] = []


def require(owner: Any, name: str, keyword: str = "") -> None:
    found = getattr(owner, name, None)
    takes = inspect.signature(found).parameters if found and keyword else {}
    if not found or (
        keyword and keyword not in takes and all(p.kind != p.VAR_KEYWORD for p in takes.values())
    ):
        print(f"this build has no {name}({keyword})")
        sys.exit(UNTESTED)


def repeat(values: list[Any], count: int) -> list[Any]:
    return (values * (count // len(values) + 1))[:count]


def poison(shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """An output buffer in which an element that is never written shows."""
    tensor = torch.empty(shape, dtype=dtype)
    tensor.untyped_storage().fill_(0xA5)
    return tensor


def guarded(name: str, value: Any, strides: list[int], offset: int, writable: bool) -> torch.Tensor:
    """The value as a view with these strides, in a storage whose other bytes must stay as they are."""
    size = (offset + 3 * value.numel() + 64) * value.element_size()
    memory = (0x41 + (torch.arange(size) + dist.get_rank() + 5 * len(GUARDED)) % 13).to(
        value.device, torch.uint8
    )
    view: torch.Tensor = value.new_empty(0).set_(memory.untyped_storage(), offset, value.shape, strides)
    GUARDED.append((name, view.copy_(value).detach(), memory, memory.clone(), writable))
    return view


@contextlib.contextmanager
def watching_memory() -> Iterator[None]:
    try:
        yield
    finally:
        for name, view, memory, before, writable in GUARDED:
            if writable:
                layout = view.storage_offset(), view.shape, view.stride()
                view.new_empty(0).set_(before.untyped_storage(), *layout).copy_(view)
            if changed := (memory != before).nonzero().flatten().tolist():
                first, was, now = changed[0], before[changed[0]].item(), memory[changed[0]].item()
                print(
                    f"rank {dist.get_rank()}: byte {first} of {name}'s storage: expected {was}, actual {now}"
                )
                sys.exit(WRONG)


@contextlib.contextmanager
def refusal(outcome: int, slips: Any = (AttributeError, ImportError, NameError)) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        first: BaseException = error
        while first.__context__:
            first = first.__context__
        if isinstance(first, slips):
            raise
        print(f"rank {dist.get_rank()}: the build refuses the call: {first!r}")
        sys.exit(outcome)


def expect(name: str, actual: Any, expected: Any, right: bool | None = None) -> None:
    right = actual == expected if right is None else right
    heading = f"rank {dist.get_rank()}: {name}{'' if right else ' is WRONG'}"
    print(f"{heading}\n  expected {expected}\n  actual   {actual}\n", end="")
    if not right:
        sys.exit(WRONG)


def elements(tensor: Any, signed_zero: bool = True) -> list[str]:
    """As text, which tells -0.0 from 0.0 and takes any NaN for any other."""
    flat = (tensor.view(torch.uint8) if tensor.dtype == torch.bool else tensor).flatten().tolist()
    return [repr(x if signed_zero else x + type(x)()) for x in flat]


def local(value: Any) -> Any:
    """The plain tensor inside a DTensor or an asynchronous result."""
    value = getattr(value, "_local_tensor", value)
    return value.trigger_wait().detach() if hasattr(value, "trigger_wait") else value.detach()


def expect_tensor(name: str, actual: Any, *legal: Any, signed_zero: bool = True, unsure: Any = None) -> None:
    """Each element must be that of one of the legal tensors, except where `unsure` holds a NaN."""
    if not isinstance(actual, torch.Tensor):
        expect(name, actual, "a tensor")
    actual = local(actual)
    if (actual.shape, actual.dtype) != (legal[0].shape, legal[0].dtype):
        expect(name, (actual.shape, actual.dtype, actual), (legal[0].shape, legal[0].dtype, legal[0]), False)
    got, *allowed = (elements(tensor, signed_zero) for tensor in (actual, *legal))
    wrong = [i for i, x in enumerate(got) if all(x != other[i] for other in allowed)]
    if unsure is not None:
        wrong = [i for i in wrong if not unsure.flatten()[i].isnan()]
    start = wrong[0] // 16 * 16 if wrong else 0
    part = f" from element {start} on" if len(got) > 16 else ""
    expect(name + part, ", ".join(got[start:][:16]), ", ".join(allowed[0][start:][:16]), not wrong)


def expect_dtensor(name: str, actual: Any, shape: list[int], placements: list[Any]) -> None:
    """None stands for any placement."""
    held = list(getattr(actual, "placements", []))
    wanted = [held[i] if p is None and held else p for i, p in enumerate(placements)]
    expect(f"the shape and placements of {name}", (list(getattr(actual, "shape", [])), held), (shape, wanted))


def from_every_rank(name: str, value: Any, store: Any, ranks: list[int]) -> list[torch.Tensor]:
    """Goes through the store, and so not through the collectives under test."""
    mine = local(value).cpu()
    store.set(f"{name}/{dist.get_rank()}", pickle.dumps((mine.shape, mine.dtype, mine.flatten().tolist())))
    held = [pickle.loads(store.get(f"{name}/{rank}")) for rank in ranks]
    return [torch.tensor(flat, dtype=dtype).view(shape) for shape, dtype, flat in held]


def expect_logical(
    name: str, actual: Any, mesh: Any, placements: Any, store: Any, *legal: Any, **how: Any
) -> None:
    """Reduces this rank's part over the Partial mesh dimensions, and checks that part of the whole."""
    at = mesh.get_coordinate()
    for size, index, p in zip(mesh.shape, at, placements):
        if hasattr(p, "dim"):
            rows = torch.arange(legal[0].shape[p.dim])
            pieces = [
                [*run.chunk(size), *[run[:0]] * size][index]
                for run in rows.chunk(getattr(p, "split_factor", 1))
            ]
            legal = tuple(
                whole[(slice(None),) * (p.dim % whole.dim()) + (torch.cat(pieces),)] for whole in legal
            )
    peers = mesh.mesh[tuple(slice(None) if p.is_partial() else i for i, p in zip(at, placements))]
    terms = from_every_rank(name, actual, store, peers.flatten().tolist())
    dtype = terms[0].dtype
    wide = torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else torch.int64
    values = [term.to(wide) for term in terms]
    for size, p in reversed([(size, p) for size, p in zip(mesh.shape, placements) if p.is_partial()]):
        groups, values = [values[i : i + size] for i in range(0, len(values), size)], []
        for total, *others in groups:
            for other in others:
                if p.reduce_op in ("max", "min"):
                    total = other.where((other.real > total.real) == (p.reduce_op == "max"), total)
                else:
                    total = total * other if p.reduce_op == "product" else total + other
            if p.reduce_op == "avg":
                total = total // size if wide == torch.int64 else total / size
            values.append(total)
    expect_tensor(
        f"the logical value of {name}", values[0].to(dtype) if len(terms) > 1 else actual, *legal, **how
    )


def run_rank(rank: int, folder: str, outcomes: Any, done: Any) -> None:
    try:
        ctypes.CDLL(None).mallopt(-6, 0xA5)  # memory that is read before it is written then shows
        faulthandler.enable()
        faulthandler.dump_traceback_later(TIMEOUT - 1)
        device = torch.device("cpu")
        if BACKEND == "nccl":
            device = torch.device("cuda", rank % torch.cuda.device_count())
            torch.cuda.set_device(device)
            matmul = torch.backends.cuda.matmul
            matmul.allow_tf32 = matmul.allow_fp16_reduced_precision_reduction = False
            matmul.allow_bf16_reduced_precision_reduction = False
        store = dist.FileStore(f"{folder}/store", WORLD)
        dist.init_process_group(BACKEND, store=store, rank=rank, world_size=WORLD)
        outcomes[rank] = UNANSWERED
        case(rank, WORLD, store, device)
        outcomes[rank] = RIGHT
    except SystemExit as outcome:
        outcomes[rank] = outcome.code
    except Exception:
        print(f"rank {rank}: expected no exception; actual:\n{traceback.format_exc()}")
        outcomes[rank] = WRONG if outcomes[rank] == UNANSWERED else UNTESTED
    sys.stdout.flush()
    done[rank] = True
    time.sleep(TIMEOUT)  # the others may still need this rank's connections


def main() -> int:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    fork = multiprocessing.get_context("fork")
    outcomes: Any = fork.Array("i", [UNTESTED] * WORLD, lock=False)
    done: Any = fork.Array("b", WORLD, lock=False)
    with tempfile.TemporaryDirectory() as folder:
        ranks = [fork.Process(target=run_rank, args=(rank, folder, outcomes, done)) for rank in range(WORLD)]
        for process in ranks:
            process.start()
        deadline = time.time() + 120
        while (
            time.time() < deadline
            and UNTESTED in outcomes
            and not any(done)
            and all(p.is_alive() for p in ranks)
        ):
            time.sleep(0.02)  # joining the group is not the case's time
        deadline = time.time() + TIMEOUT
        while time.time() < deadline and not all(done):
            if any(
                (over and outcome > UNANSWERED) or not p.is_alive()
                for over, outcome, p in zip(done, outcomes, ranks)
            ):
                deadline = min(deadline, time.time() + 2)  # the others may wait for it for ever
            time.sleep(0.02)
        for rank, process in enumerate(ranks):
            if not done[rank] and process.exitcode is not None and outcomes[rank] == UNANSWERED:
                print(f"rank {rank}: expected it to return; actual: it died with code {process.exitcode}")
                outcomes[rank] = WRONG
            elif not done[rank] and max(outcomes) == UNANSWERED:
                print(f"rank {rank}: expected it to return; actual: it hangs")
        for process in ranks:
            process.kill()
            process.join()
    code = [0, 1, 0, 2, 1][max(outcomes)]
    print(
        ["PASS: the build is right", "FAIL: the build has the defect", "The case could not be tested"][code]
    )
    return int(code)
