"""What a rank does differently for torch."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import signal
import threading

import torch
import torch.distributed as dist

import rankdiff_tensors as tensors
import rankdiff_wire as wire
from rankdiff_groups import share_groups_between_meshes
from rankdiff_rank import Namespace

# How older releases say that they lack a call, an argument or a derivative.
NOT_YET = re.compile(
    r"'DeviceMesh' object has no attribute '_flatten'"
    r"|(?:Backend gloo|ProcessGroupGloo) does not support \w+"
    r"|_scaled_mm\(\) takes \d positional arguments|_scaled_mm only supports per-tensor scaling"
    r"|Trying to distribute tensor with unsupported placements"
    r"|One of the differentiated Tensors appears to not have been used"
)
HAS_THEM_ALL = "2.12.0.dev0"


def abort_on_request() -> None:
    """The main thread may be stuck in CUDA, where no Python signal handler runs."""
    signal.sigwait([signal.SIGUSR2])
    with contextlib.suppress(Exception):
        dist.distributed_c10d._abort_process_group()
    os._exit(1)


def prepare_gpu(device: torch.device) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])  # before CUDA starts its threads
    threading.Thread(target=abort_on_request, daemon=True).start()
    use_gpu(device)


def use_gpu(device: torch.device) -> None:
    torch.cuda.set_device(device)
    torch.backends.cudnn.allow_tf32 = False
    matmul = torch.backends.cuda.matmul
    matmul.allow_tf32 = False
    matmul.allow_fp16_reduced_precision_reduction = False
    matmul.allow_bf16_reduced_precision_reduction = False


def lack_behind(error: BaseException) -> str:
    """What the machine lacks, if that is all that the exception says."""
    if "Numpy is not available" in str(error) and importlib.util.find_spec("numpy") is None:
        return "torch needs numpy for them; install it in the build"
    if isinstance(error, ModuleNotFoundError) and str(error.name).startswith("safetensors"):
        return "torch needs safetensors for them; install it in the build"
    if "No working C++ compiler" in str(error):
        return "torch.compile needs a C++ compiler for them; install g++"
    if "only supported on CUDA devices with compute capability" in str(error):
        return "the GPU has no fp8 gemm"
    return ""


class Torch:
    describe = staticmethod(tensors.describe)
    is_pending = staticmethod(tensors.is_pending)
    device = torch.device("cpu")

    def join(self, request: wire.Header) -> Namespace:
        torch.set_num_threads(1)
        # DTensor asks for each operator whether there is a GPU, which NVML is slow to answer.
        os.environ.pop("PYTORCH_NVML_BASED_CUDA_CHECK", None)
        rank, world = request["rank"], request["world"]
        if request["backend"] == "nccl":
            self.device = torch.device("cuda", request["gpu"])
            prepare_gpu(self.device)
            share_groups_between_meshes()
        store = dist.FileStore(request["store"], world)
        dist.init_process_group(request["backend"], store=store, rank=rank, world_size=world)
        if self.device.type == "cuda":  # NCCL starts on first use, which must not count against a case's time
            dist.all_reduce(torch.zeros(1, device=self.device))
            torch.cuda.synchronize()
        return {"rank": rank, "world": world, "device": self.device, "store": store}

    def tensor_of(self, buffer: wire.Header, storage: memoryview) -> torch.Tensor:
        return tensors.tensor_of(buffer, storage, self.device)

    def settle(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()

    def shortfall(self, error: BaseException) -> wire.Header | None:
        if str(error).startswith(("Dynamo is not supported on", "torch.compile is not supported on")):
            return {"outcome": "absent", "cause": str(error)}
        said = f"{error} {error.__context__}"  # on a raw group, torch's logger raises on top of it
        if torch.__version__ < HAS_THEM_ALL and (found := NOT_YET.search(said)):
            return {"outcome": "absent", "cause": f"this release says: {found[0]}"}
        lacking = lack_behind(error)
        return {"outcome": "unavailable", "cause": lacking} if lacking else None
