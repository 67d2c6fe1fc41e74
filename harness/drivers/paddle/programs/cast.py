"""The `cast` suite: one conversion between number formats."""

from __future__ import annotations

import paddle

from rankdiff_notation import DTYPE_NAMES
from rankdiff_program import Case, Results


def run(case: Case, input: paddle.Tensor) -> Results:
    output = input.astype(getattr(paddle, DTYPE_NAMES[case["to"]]))
    return locals()
