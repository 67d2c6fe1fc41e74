"""The checks and the launcher of a stand-alone script. The parent judges what the ranks leave in files."""

from __future__ import annotations

import multiprocessing
import pickle
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from rankdiff_paddle_ranks import bytes_as_tensor, join_ranks, lack_behind, spell_placement, view_of

# Each script defines these for itself.
WORLD, BACKEND, TIMEOUT, IF_IT_RAISES, IF_IT_LACKS = 2, "gloo", 30, 1, 2
case: Callable[..., Any] = print
check: Callable[..., Any] = print


def given(dtype: str, shape: list[int], strides: list[int], offset: int, storage: str) -> Any:
    return view_of(bytes_as_tensor(bytes.fromhex(storage)), dtype, shape, strides, offset)


def as_data(value: Any) -> Any:
    if not isinstance(value, paddle.Tensor):
        return value
    local = value._local_value() if value.is_dist() else value
    narrow = "float" in str(local.dtype) and local.element_size() < 4
    array = (local.contiguous().astype("float32") if narrow else local).numpy()
    return (
        (array, list(value.shape), list(map(spell_placement, value.placements))) if value.is_dist() else array
    )


def expect(name: str, actual: Any, *legal: Any) -> None:
    """Each element must be that of one of the legal values."""
    arrays = [np.array(one, getattr(actual, "dtype", None)) for one in legal]
    fits = np.size(actual) == 0 == arrays[0].size or np.shape(actual) == arrays[0].shape
    if fits and (
        np.size(actual) == 0
        or np.any([(actual == a) | ((actual != actual) & (a != a)) for a in arrays], 0).all()
    ):
        return
    print(f"{name} is WRONG\n  expected {legal[0]}\n  actual   {actual}\nFAIL: the build has the defect")
    sys.exit(1)


def expect_logical(
    name: str, held: list[Any], mesh: Any, shape: list[int], placements: list[Any], *legal: Any
) -> None:
    """Puts the ranks' parts together. None stands for any placement; plain tensors are read as placed so."""
    if isinstance(held[0], tuple):
        placements = [actual if wanted is None else wanted for wanted, actual in zip(placements, held[0][2])]
        expect(f"the shape and placements of {name}", str(held[0][1:]), str((shape, placements)))
        held = [part[0] for part in held]
    reductions: dict[str, Any] = {
        "Psum": np.sum,
        "Pavg": lambda terms, axis: np.mean(terms, axis, np.longdouble),
        "Pmax": np.max,
        "Pmin": np.min,
        "Pprod": np.prod,
    }

    def whole(ranks: Any, rest: list[str], replica: int) -> Any:
        if not rest:
            return held[ranks]
        parts = [whole(inner, rest[1:], replica) for inner in ranks]
        if rest[0] in reductions:
            return reductions[rest[0]](parts, 0).astype(parts[0].dtype)
        return parts[replica] if rest[0] == "R" else np.concatenate(parts, int(rest[0][1:]))

    for replica in (0, -1):
        expect(f"the logical value of {name}", whole(mesh, placements, replica), *legal)


def run_rank(rank: int, folder: Path) -> None:
    join_ranks(rank, WORLD, BACKEND, rank, folder / "port")
    (folder / f"joined-{rank}").touch()
    try:
        outcome: Any = {name: as_data(value) for name, value in case(rank, WORLD).items()}
    except Exception as error:
        is_slip = isinstance(error, (AttributeError, ImportError, NameError))
        code = IF_IT_LACKS if lack_behind(error) else 1 if is_slip else IF_IT_RAISES
        outcome = traceback.format_exc(), code
    (folder / f"draft-{rank}").write_bytes(pickle.dumps(outcome))
    (folder / f"draft-{rank}").rename(folder / f"done-{rank}")
    time.sleep(TIMEOUT)  # the others may still need this rank's connections


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ranks = [
            multiprocessing.get_context("fork").Process(target=run_rank, args=(r, folder))
            for r in range(WORLD)
        ]
        for process in ranks:
            process.start()
        deadline = time.time() + TIMEOUT
        outcomes: list[Any] = []
        while time.time() < deadline and len(outcomes) < WORLD and all(p.is_alive() for p in ranks):
            time.sleep(0.05)
            outcomes = [pickle.loads(f.read_bytes()) for r in range(WORLD) for f in folder.glob(f"done-{r}")]
            if any(isinstance(outcome, tuple) for outcome in outcomes):
                break
        for process in ranks:
            process.kill()
            process.join()
        if not list(folder.glob("joined-*")):
            return 2
    for raised, code in (outcome for outcome in outcomes if isinstance(outcome, tuple)):
        print(raised, ["PASS: it is refused", "FAIL: the build has the defect", "The build refuses"][code])
        return int(code)
    if len(outcomes) < WORLD or IF_IT_RAISES == 0:
        print("FAIL: a rank died or hangs" if len(outcomes) < WORLD else "FAIL: the call was not refused")
        return 1
    check(outcomes)
    print("PASS: the build is right")
    return 0
