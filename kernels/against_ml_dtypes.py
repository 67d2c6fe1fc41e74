"""Holds the kernel's casts of all 2^32 patterns of f32 against ml_dtypes, which shares no code with it.

Usage: against_ml_dtypes.py PATH_OF_EVERY_CAST FORMAT
"""

import subprocess
import sys

import ml_dtypes
import numpy as np

BLOCK = 1 << 20


def main(program: str, name: str) -> int:
    theirs = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}.get(name) or getattr(ml_dtypes, f"float8_{name}")
    width = np.dtype(theirs).itemsize
    offsets = np.arange(BLOCK, dtype=np.uint32)
    with (
        subprocess.Popen([program, "write", name], stdout=subprocess.PIPE) as kernel,
        np.errstate(all="ignore"),
    ):
        assert kernel.stdout
        for first in range(0, 1 << 32, BLOCK):
            ours = np.frombuffer(kernel.stdout.read(BLOCK * width), f"u{width}")
            expected = (offsets + np.uint32(first)).view(np.float32).astype(theirs)
            (differing,) = np.nonzero(ours != expected.view(ours.dtype))
            wrong = differing[~(np.isnan(ours.view(theirs)[differing]) & np.isnan(expected[differing]))]
            if wrong.size:
                print(f"{name} differs at {first + int(wrong[0]):#010x}")
                kernel.kill()
                return 1
    print(f"{name}: all patterns agree with ml_dtypes {ml_dtypes.__version__}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
