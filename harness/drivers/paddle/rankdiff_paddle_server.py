"""The Paddle driver's fork server."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH would leave it out

import rankdiff_coverage as coverage
import rankdiff_fork as fork
import rankdiff_gpu as gpu
import rankdiff_wire as wire
from rankdiff_rank import Framework, program_modules


def load() -> tuple[wire.Header, Framework]:
    try:
        import paddle

        from rankdiff_paddle import Paddle
    except Exception as error:
        raise fork.UnusableError(f"it cannot import paddle ({fork.describe(error)})") from error
    # Its handler can fault or hang while it prints a stack, and a crash would then pass for a timeout.
    paddle.disable_signal_handler()
    has_cuda = paddle.is_compiled_with_cuda()
    facts = fork.load_user_code()
    for name in program_modules():
        with contextlib.suppress(Exception):  # its cases will report the error
            importlib.import_module(name)
    return {
        **facts,
        **coverage.watch(paddle, "distributed/"),
        "version": paddle.__version__,
        "commit": paddle.version.commit,
        "packages": {},
        "backends": ["gloo", "nccl"] if has_cuda else ["gloo"],
        "gpus": fork.count_in_child(paddle.device.cuda.device_count) if has_cuda else 0,
        "nccl": gpu.nccl_version(),
    }, Paddle()


if __name__ == "__main__":
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    fork.main(load)
