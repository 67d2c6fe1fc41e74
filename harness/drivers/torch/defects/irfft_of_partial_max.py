"""irfft of a Partial max takes the maximum of the transforms.

Exits with 1 if the build has the defect, and then prints:
    wrong result: [1.0, 0.0], not [1.0, -1.0]
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = DTensor.from_local(torch.tensor([[0.0, 2.0], [0.0, 0.0]])[rank], mesh, [Partial("max")])
    seen, right = torch.fft.irfft(x.to(torch.complex64)).full_tensor().tolist(), [1.0, -1.0]
    assert seen == right, f"wrong result: {seen}, not {right}"
    dist.barrier()


def run(rank: int, store: str) -> None:
    try:
        show(rank, store)
    except Exception:
        traceback.print_exc()  # torch prints only that of the rank which ends first
        raise


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
