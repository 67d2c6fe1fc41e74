"""The twin of the `train` suite: the same steps on whole plain tensors, in one process."""

from __future__ import annotations

from typing import Any

import torch

from rankdiff_program import Case, Results

from ._train_model import filled_stage, loss_of, microbatch, new_optimizer, tie
from ._train_state import Observed, note, note_state

MAX_NORM = 0.125


def in_bf16(case: Case, name: str, parameter: torch.Tensor) -> torch.Tensor:
    """X2: under sequence parallelism, each rank has the gradient of a norm for its own position."""
    if case["style"] == "sequence" and case["tp"] == 2 and "norm" in name:
        return parameter.expand(2, -1).bfloat16()
    return parameter.bfloat16()


def whole_loss(case: Case, stages: Any, batch: list[torch.Tensor]) -> torch.Tensor:
    *inputs, target = batch
    if case["mixed"]:
        narrow = {name: in_bf16(case, name, p) for name, p in stages[0].named_parameters()}
        return loss_of(
            case, torch.func.functional_call(stages[0], narrow, (inputs[0].bfloat16(), *inputs[1:])), target
        )
    if case["stages"] > 1:
        for stage in stages[:-1]:
            inputs = stage(*inputs) if case["branch"] or case["flow"] == "skip" else [stage(*inputs)]
    loss = loss_of(case, stages[-1](*inputs), target)
    return loss + stages[0].kept.square().mean() if case["flow"] == "side" else loss


def twin(case: Case, numbers: torch.Tensor) -> Results:
    stages = [filled_stage(case, index, numbers) for index in range(case["stages"])]
    if case["sharing"] == "tied":
        for stage in stages:
            tie(case, stage)
    parameters = {name: p for stage in stages for name, p in stage.named_parameters(remove_duplicate=False)}
    optimizer = new_optimizer(case, torch.nn.ModuleList(stages).parameters(), True)
    observed: Observed = {}
    note(observed, 0, "parameter", parameters)
    for step in range(1, case["steps"] + 1):
        losses = {}
        sums = []
        for turn in range(case["accumulate"]):
            for replica in range(case["dp"]):
                for index in range(turn * case["microbatches"], (turn + 1) * case["microbatches"]):
                    loss = whole_loss(case, stages, microbatch(case, numbers, step, replica, index))
                    (loss * case["loss_weight"]).backward()
                    losses[f"microbatch {index} of replica {replica}"] = loss
                    if not case["in_script"]:
                        sums.append(
                            {
                                name: 0 * p if p.grad is None else p.grad.clone()
                                for name, p in parameters.items()
                            }
                        )
        note(observed, step, "loss", losses)
        if case["wrapper"] != "fsdp1" or case["orig_params"]:
            note(observed, step, "gradient", {name: p.grad for name, p in parameters.items()})
            if not case["in_script"]:
                stacks = {f"{name} so far": torch.stack([one[name] for one in sums]) for name in parameters}
                note(observed, step, "gradient", stacks)
        if case["clip"]:
            norm = torch.nn.utils.clip_grad_norm_(
                optimizer.param_groups[0]["params"], MAX_NORM, float(case["clip"])
            )
            note(observed, step, "norm", {"the gradients": norm})
        optimizer.step()
        optimizer.zero_grad(set_to_none=not case["keep_grads"])
        note(observed, step, "parameter", parameters)
        if case["counter"]:  # each replica counts only its own forwards
            note(
                observed,
                step,
                "buffer",
                {name: b / case["dp"] for s in stages for name, b in s.named_buffers()},
            )
        note_state(case, observed, step, parameters, optimizer.state)
    return locals()
