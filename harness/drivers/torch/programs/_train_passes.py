"""The forwards and backwards of one step of the `train` suite, and the calls in between."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict
from torch.distributed.tensor.parallel import loss_parallel

from rankdiff_program import Case

from ._train_data import loss_of, microbatch, output_of, prediction_in
from ._train_notes import Observed, note
from ._train_parallel import Models, inner
from ._train_pipeline import run_schedule
from ._train_tensor import plain_attention, split_context


def forward(case: Case, model: Any, batch: list[torch.Tensor]) -> torch.Tensor:
    loss = loss_of(case, output_of(case, model, batch), batch[-1])
    return loss + inner(case, model).kept.square().mean() if case["flow"] == "side" else loss


def defer_reduction(case: Case, model: Any, is_last: bool) -> Any:
    """Returns the context for the forward and the backward."""
    if case["sync"] in ("last", "unsharded") and case["wrapper"] == "fully_shard":
        model.set_requires_gradient_sync(is_last)
    if case["sync"] == "unsharded":
        model.set_reshard_after_backward(is_last)
    if case["sync"] == "reduce_scatter":
        model.set_requires_all_reduce(is_last)
    if case["option"] == "last_backward":
        model.set_is_last_backward(is_last)
    waits = case["sync"] == "last" and case["wrapper"] != "fully_shard"
    return model.no_sync() if waits and not is_last else contextlib.nullcontext()


def accumulate(
    case: Case, model: Any, mesh: Any, scaler: Any, numbers: torch.Tensor, step: int, replica: int
) -> list[torch.Tensor]:
    losses: list[torch.Tensor] = []
    for turn in range(case["accumulate"]):
        batch = microbatch(case, numbers, step, replica, turn)
        with (
            defer_reduction(case, model, turn == case["accumulate"] - 1),
            loss_parallel() if case["loss_parallel"] else contextlib.nullcontext(),
            plain_attention() if case["context"] else contextlib.nullcontext(),
            split_context(batch, mesh["dp"]) if case["context"] else contextlib.nullcontext(),
        ):
            losses.append(forward(case, model, batch))
            if case["sync"] != "joint" or turn == case["accumulate"] - 1:
                loss = sum(losses[1:], losses[0]) if case["sync"] == "joint" else losses[-1]
                (scaler.scale(loss) if case["scaler"] else loss).backward()
        if case["context"]:  # each replica has the mean over its own positions
            losses[-1] = losses[-1].detach() / case["dp"]
            dist.all_reduce(losses[-1])
    return losses


def take_passes(
    case: Case,
    models: Models,
    schedule: Any,
    mesh: Any,
    scaler: Any,
    numbers: torch.Tensor,
    step: int,
    replica: int,
) -> tuple[list[torch.Tensor], dict[str, Any]]:
    """Returns the losses, and what a pipeline gives as its outputs."""
    if not case["schedule"]:
        return accumulate(case, models[0], mesh, scaler, numbers, step, replica), {}
    losses, outputs = [], {}
    for turn in range(case["accumulate"]):
        some, output = run_schedule(case, schedule.step, models, numbers, step, replica, turn)
        losses += some
        outputs[f"call {turn} of replica {replica}"] = output
    return losses, outputs


def evaluate(case: Case, models: Models, schedule: Any, numbers: torch.Tensor, replica: int) -> Any:
    if case["schedule"]:
        return run_schedule(case, schedule.eval, models, numbers, 0, replica, 0)[1]
    call = models[0].generate if case["between"] == "method" else models[0]
    return prediction_in(case, output_of(case, call, microbatch(case, numbers, 0, replica, 0)))


def negate(case: Case, model: Any) -> None:
    with (
        torch.no_grad(),
        model.summon_full_params(model) if case["wrapper"] == "fsdp1" else contextlib.nullcontext(),
    ):
        for parameter in model.parameters():
            parameter.neg_()


def call_between(
    case: Case,
    observed: Observed,
    step: int,
    models: Models,
    optimizers: Models,
    schedule: Any,
    numbers: torch.Tensor,
    replica: int,
) -> None:
    """Only an edit may change what training computes."""
    for index, model in models.items():
        if case["between"] == "eval":
            model.eval()
        elif case["between"] in ("read_state", "read_full"):
            options = StateDictOptions(full_state_dict=case["between"] == "read_full")
            weights, _ = get_state_dict(model, optimizers[index], options=options)
            own = {name: value for name, value in weights.items() if name.endswith(("weight", "bias"))}
            note(case, observed, step, "state", own)
        elif case["between"] == "unshard":
            model.unshard(async_op=True).wait()
            model.reshard()
        elif case["between"] == "edit":
            negate(case, model)
    if case["between"] in ("forward", "eval", "no_grad", "method"):
        with contextlib.nullcontext() if case["between"] == "forward" else torch.no_grad():
            prediction = evaluate(case, models, schedule, numbers, replica)
        note(case, observed, step, "evaluation", {f"replica {replica}": prediction})
    if case["between"] == "eval":
        for model in models.values():
            model.train()
