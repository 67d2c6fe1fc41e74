"""The torch driver's fork server."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import linecache
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH would leave it out

import rankdiff_coverage as coverage
import rankdiff_fork as fork
import rankdiff_gpu as gpu
import rankdiff_wire as wire
from rankdiff import CASES
from rankdiff_fingerprint import digest_of, fingerprint_of
from rankdiff_rank import Framework, program_modules
from rankdiff_rules import sharding_rules

# Modules that cases import lazily. Loading them here makes a new group ten times cheaper.
WARM_MODULES = (
    "torch._dynamo",
    "torch.distributed._functional_collectives",
    "torch.distributed.nn.functional",
    "torch.utils._sympy.reference",
)
# The same, where torchao is installed.
WARM_FOR_TORCHAO = (
    "torch._inductor.codegen.triton",
    "torch.distributed.fsdp",
    "torchao.float8.float8_tensor_parallel",
)
# The same, once a case is compiled.
WARM_FOR_COMPILE = (
    "torch._dynamo.backends.debugging",
    "torch._functorch._aot_autograd.autograd_cache",
    "torch._inductor.lowering",
    "torch._inductor.pattern_matcher",
    "torch.export._trace",
)


def version_of(package: str) -> str:
    try:
        return str(importlib.import_module(package).__version__)
    except Exception:  # its cases will report the error
        return "unknown"


def own_cases() -> dict[str, wire.Header]:
    """By id. cases/model/own_case.h describes the fields."""
    from rankdiff_command import COMMANDS

    found: dict[str, wire.Header] = {}
    for name, case in CASES.items():
        for shape in case.meshes:
            found[f"user/mesh={'x'.join(map(str, shape))}/name={name}"] = {
                "kind": "parity" if case.training else "function",
                "timeout": case.timeout or 0,
                "allows_noise": case.noise,
                "source": fingerprint_of(case.function),
            }
    for name, command in COMMANDS.items():
        script = linecache.getlines(str(Path(command.folder, command.words[0])))
        found[f"user/mesh={command.world}/name={name}"] = {
            "kind": "command",
            "timeout": command.timeout,
            "source": digest_of([*command.words, *script]),
        }
    return found


def usable_gpus() -> int:
    """NVML would also count those whose driver is too old for this build."""
    import torch

    os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
    return int(torch.cuda.device_count()) if torch.cuda.is_available() else 0


def hide_from_dynamo() -> None:
    """torch.compile would otherwise take the callbacks for frames of the function that it compiles."""
    with contextlib.suppress(ImportError, AttributeError):
        for code in coverage.CALLBACKS:
            importlib.import_module("torch._dynamo.eval_frame").skip_code(code)


def load() -> tuple[wire.Header, Framework]:
    try:
        import torch
        import torch.distributed as dist
    except Exception as error:
        raise fork.UnusableError(f"it cannot import torch ({fork.describe(error)})") from error
    if not dist.is_available():
        raise fork.UnusableError("its torch was built without torch.distributed")
    import rankdiff_user as user
    from rankdiff_command import add_commands
    from rankdiff_torch import Torch

    facts = fork.load_user_code(user.load_errors.append)
    try:
        add_commands(sys.argv[1:])
    except ValueError as error:
        facts["user_problem"] = str(error)
    packages = {name: version_of(name) for name in ["torchao"] if importlib.util.find_spec(name)}
    fork.warm([*WARM_MODULES, *(WARM_FOR_TORCHAO if packages else ()), *program_modules()])
    fork.compiler_modules[:] = WARM_FOR_COMPILE
    hide_from_dynamo()

    backends = {"gloo": dist.is_gloo_available(), "nccl": dist.is_nccl_available()}
    return {
        **facts,
        **coverage.watch(torch, "distributed/", "nn/parallel/distributed.py"),
        "user_cases": own_cases(),
        "version": str(torch.__version__),
        "commit": torch.version.git_version or "",
        "packages": packages,
        "backends": [name for name, present in backends.items() if present],
        "gpus": fork.count_in_child(usable_gpus),
        "nccl": gpu.nccl_version(),
        "sharding_rules": sharding_rules(),
    }, Torch()


if __name__ == "__main__":
    # Importing torch._dynamo makes this folder, which would otherwise outlive the run.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(Path(__file__).parent / "inductor"))
    # torchao asks on import whether there is a GPU. Asked in any other way, that starts CUDA.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    fork.main(load)
