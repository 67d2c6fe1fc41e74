"""The `scaled_mm` suite: one matrix product in fp8."""

from __future__ import annotations

import torch

from rankdiff_program import Case, Results, require

from ._dtypes import dtype


def run(
    case: Case, a: torch.Tensor, b: torch.Tensor, scale_a: torch.Tensor, scale_b: torch.Tensor
) -> Results:
    require("torch._scaled_mm")
    options = {"use_fast_accum": True} if case["fast_accum"] else {}
    output = torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=dtype(case["out_dtype"]), **options)
    return locals()
