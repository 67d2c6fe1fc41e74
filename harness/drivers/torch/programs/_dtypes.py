"""torch's types under the names that case ids use."""

from __future__ import annotations

import torch

from rankdiff_notation import DTYPE_NAMES


def dtype(name: str) -> torch.dtype:
    return getattr(torch, DTYPE_NAMES[name])
