"""The `distribute` suite: distribute_tensor."""

from __future__ import annotations

import torch
from torch.distributed.tensor import distribute_tensor

from rankdiff_program import Case, Results, require

from ._dtensor import mesh_of, placements


def run(case: Case, device: torch.device, input: torch.Tensor) -> Results:
    mesh = mesh_of(case, device)
    options = {}
    if case["source"] != 0:
        require("distribute_tensor", "src_data_rank")
        options["src_data_rank"] = case["source"]
    if case["requires_grad"]:
        input.requires_grad_()
    output = distribute_tensor(input, mesh, placements(case["to"]), **options)
    return locals()
