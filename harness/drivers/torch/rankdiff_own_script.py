"""The end of the script that `rankdiff repro` prints for one of the user's own cases. It starts torchrun."""

from __future__ import annotations

import contextlib
import importlib
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

from rankdiff import CASES, NO_EXPECTATION, UserCase
from rankdiff_layers import SIXTEEN_BITS
from rankdiff_parity import run_parallel, run_whole, run_whole_in_16_bits, size_of, unit_of
from rankdiff_start import seed_all


def load_user_code(specs: list[str]) -> None:
    sys.modules["rankdiff"] = sys.modules[__name__]
    sys.path.insert(0, str(Path.cwd()))
    for spec in specs:
        target, _, function = (
            spec.rpartition(":") if ":" in spec and not Path(spec).exists() else (spec, "", "")
        )
        if target.startswith("/"):
            sys.path.append(str(Path(target).parent))
            target = Path(target).stem
        is_importable = target.isidentifier() or not spec.startswith("/")
        names = vars(importlib.import_module(target)) if is_importable else runpy.run_path(spec)
        if function:
            names[function]()


def check_values(case: UserCase, *arguments: Any) -> None:
    torch.set_printoptions(precision=17)
    seed_all(0)
    returned = case.function(*arguments)
    print(f"rank {dist.get_rank()} returns {returned}")
    if case.expect is not NO_EXPECTATION:
        seed_all(0)
        expected = case.expect(*arguments) if callable(case.expect) else case.expect
        if isinstance(expected, dict):
            returned = {key: returned[key] for key in expected}
        torch.set_printoptions(threshold=sys.maxsize)
        if repr(returned) != repr(expected):
            torch.testing.assert_close(returned, expected, rtol=0, atol=0, equal_nan=True)


def check_parity(case: UserCase, folder: Path, device: torch.device, mesh: Any) -> None:
    """Only gradients that are whole tensors or DTensors. `rankdiff run` also compares outputs and slices."""
    whole, floors, floors_in_16_bits = torch.load(folder / "whole")
    tensors, account = run_parallel(case, folder / "start", "own", device, mesh)
    is_narrow = account["asks_for_16_bits"] or any(t.dtype in SIXTEEN_BITS for t in tensors.values())
    wrong = []
    for key, right in whole.items():
        got: Any = tensors.get(key)
        if "/gradient/" not in key or got is None or got.shape != right.shape:
            continue
        got = got.to(device).full_tensor().cpu() if hasattr(got, "full_tensor") else got
        rounding = unit_of(torch.bfloat16 if is_narrow else right.dtype) / 2 * size_of(right)
        floor = max(floors[key], floors_in_16_bits.get(key, 0) if is_narrow else 0, rounding)
        error = float((got.double() - right.double()).norm())
        if not error <= (4 if is_narrow else 32) * floor:
            wrong.append(f"{key} is off by {error:.3g}, where the noise floor is {floor:.3g}")
    if wrong:
        sys.exit("\n".join([f"FAIL: on rank {dist.get_rank()}", *wrong]))


def run_rank(given: dict[str, Any], stage: str, folder: Path) -> None:
    load_user_code(given["code"])
    case = CASES[given["name"]]
    device = torch.device("cpu")
    if given["backend"] == "nccl":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group(given["backend"])
    shape = tuple(given["mesh"])
    if stage == "whole":
        if case.training is not None:
            tensors, account = run_whole(case, folder / "start", "own", device)
            narrow: dict[str, Any] = {"floors": {}}
            with contextlib.suppress(RuntimeError):  # only ranks that use 16 bits need it
                narrow = run_whole_in_16_bits(case, folder / "start", "own", device)
            torch.save((tensors, account["floors"], narrow["floors"]), folder / "whole")
    else:
        mesh = init_device_mesh(device.type, shape, mesh_dim_names=case.meshes.get(shape) or None)
        if case.training is None:
            check_values(case, dist.get_rank(), mesh, device)
        else:
            check_parity(case, folder, device, mesh)
    dist.barrier()
    sys.stdout.flush()
    os._exit(0)


def main(given: dict[str, Any]) -> None:
    if sys.argv[1:]:
        run_rank(given, sys.argv[1], Path(sys.argv[2]))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    load_user_code(given["code"])
    stages = {"whole": 1} if CASES[given["name"]].training else {}
    with tempfile.TemporaryDirectory() as folder:
        for stage, world in {**stages, "ranks": given["world"]}.items():
            if subprocess.call([*torchrun, f"--nproc-per-node={world}", __file__, stage, folder]) != 0:
                sys.exit(1)
    print("PASS")
