"""scatter, reduce-scatter and all_to_all_single ignore the strides of a view.

Exits with 1 if the build has the defect, and then prints:
    wrong: ['scatter', 'reduce_scatter', 'reduce_scatter_tensor', 'all_to_all_single']
"""

import os
import tempfile
from collections.abc import Callable

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    plain = torch.arange(4.0).view(2, 2)
    transposed = plain.t().contiguous().t()  # the same values, column by column in memory
    calls: dict[str, Callable[[torch.Tensor, torch.Tensor], object]] = {
        "scatter": lambda out, x: dist.scatter(out, [x, x] if rank == 0 else None),
        "reduce_scatter": lambda out, x: dist.reduce_scatter(out, [x, x] if rank == 1 else [plain, plain]),
        "reduce_scatter_tensor": lambda out, x: dist.reduce_scatter_tensor(
            out[:1], x if rank == 0 else plain
        ),
        # Here it is the output that is transposed; such an input is refused.
        "all_to_all_single": lambda out, x: dist.all_to_all_single(
            out.as_strided_((2, 2), x.stride()), plain
        ),
    }
    wrong = []
    for name, call in calls.items():
        outputs = torch.zeros(2, 2), torch.zeros(2, 2)
        call(outputs[0], plain)
        call(outputs[1], transposed)
        if not torch.equal(*outputs):
            wrong.append(name)
    dist.barrier()
    assert rank > 0 or not wrong, f"wrong: {wrong}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
