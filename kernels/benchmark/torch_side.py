"""Times torch's operations on the benchmark's data. Reads a name a line, and answers with the seconds."""

import sys
import time
from pathlib import Path

import torch


def main(folder: Path) -> None:
    torch.set_num_threads(1)

    def load(name: str, dtype: torch.dtype) -> torch.Tensor:
        return torch.frombuffer(bytearray((folder / name).read_bytes()), dtype=dtype).clone()

    values = load("values", torch.float32)
    copy = values.clone()
    a, b = (load(name, torch.float8_e4m3fn).view(256, 256) for name in "ab")
    scale = torch.tensor(0.5)
    scratch = torch.empty_like(values, dtype=torch.int32)
    operations = {
        "amax": lambda: values.abs().max(),
        "compare": lambda: torch.equal(values, copy),
        "generate": lambda: scratch.random_(),
        "gemm": lambda: torch._scaled_mm(a, b.t(), scale, scale, out_dtype=torch.float32),
    }
    outputs = {
        name: torch.empty_like(values, dtype=getattr(torch, f"float8_{name}"))
        for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")
    }
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        name = line.strip()
        start = time.perf_counter()
        outputs[name].copy_(values) if name in outputs else operations[name]()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
