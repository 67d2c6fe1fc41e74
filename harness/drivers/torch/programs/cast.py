"""The `cast` suite: one conversion between number formats."""

from __future__ import annotations

import torch

from rankdiff_program import Case, Results

from ._dtypes import dtype


def run(case: Case, input: torch.Tensor) -> Results:
    output = input.to(dtype(case["to"]))
    return locals()
