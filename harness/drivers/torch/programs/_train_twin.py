"""The twin of the `train` suite: the same steps on whole plain tensors, in one process."""

from __future__ import annotations

from typing import Any

import torch

from rankdiff_program import Case, Results

from ._train_data import loss_of, microbatch, output_of, prediction_in
from ._train_model import filled_stage, thaw, tie
from ._train_notes import Observed, counts_in, note, note_state
from ._train_update import OVERFLOW_STEP, finish_step, new_optimizer, new_scaler, overflow


def in_bf16(case: Case, name: str, parameter: torch.Tensor) -> torch.Tensor:
    """X2: under sequence parallelism, each rank has the gradient of a norm for its own position."""
    if case["style"] == "sequence" and case["tp"] == 2 and "norm" in name:
        return parameter.expand(2, -1).bfloat16()
    return parameter.bfloat16()


def whole_output(case: Case, stages: Any, batch: list[torch.Tensor]) -> Any:
    if case["mixed"]:
        narrow = {name: in_bf16(case, name, p) for name, p in stages[0].named_parameters()}
        return output_of(
            case,
            lambda *inputs, **given: torch.func.functional_call(stages[0], narrow, inputs, given),
            [x.bfloat16() if x.is_floating_point() else x for x in batch],
        )
    output = output_of(case, stages[0], batch)
    for stage in stages[1:] if case["stages"] > 1 else ():
        output = stage(*output) if case["branch"] or case["flow"] == "skip" else stage(output)
    return output


def whole_loss(case: Case, stages: Any, output: Any, target: torch.Tensor) -> torch.Tensor:
    loss = loss_of(case, output, target)
    return loss + stages[0].kept.square().mean() if case["flow"] == "side" else loss


def joined(case: Case, predictions: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat(predictions, int(case["option"] == "chunk_spec"))


def do_between(case: Case, observed: Observed, step: int, stages: Any, parameters: Any, numbers: Any) -> None:
    if case["between"] in ("read_state", "read_full"):
        note(case, observed, step, "state", parameters)
    if case["between"] == "edit":
        for parameter in stages.parameters():
            parameter.data.neg_()
    if case["between"] in ("forward", "eval", "no_grad", "method") and case["option"] != "no_outputs":
        stages.eval()
        for replica in range(case["dp"]):
            batches = [microbatch(case, numbers, 0, replica, i) for i in range(case["microbatches"])]
            predictions = [prediction_in(case, whole_output(case, stages, batch)) for batch in batches]
            note(case, observed, step, "evaluation", {f"replica {replica}": joined(case, predictions)})
        stages.train()


def gradients_so_far(parameters: dict[str, Any], scale: float) -> dict[str, torch.Tensor]:
    return {name: 0 * p if p.grad is None else p.grad.to_dense() / scale for name, p in parameters.items()}


def twin(case: Case, numbers: torch.Tensor) -> Results:
    stages = torch.nn.ModuleList(filled_stage(case, index, numbers) for index in range(case["stages"]))
    if case["sharing"] == "tied":
        for stage in stages:
            tie(case, stage)
    parameters = {name: p for stage in stages for name, p in stage.named_parameters(remove_duplicate=False)}
    optimizer = new_optimizer(case, stages, True)
    scaler: Any = new_scaler(case, numbers.device.type, True) if case["scaler"] else None
    observed: Observed = {}
    note(case, observed, 0, "parameter", parameters)
    for step in range(1, case["steps"] + 1):
        thaw(case, step, parameters)
        if case["between_at"] == "start":
            do_between(case, observed, step, stages, parameters, numbers)
        losses, outputs, sums = {}, {}, []
        for turn in range(case["accumulate"]):
            for replica in range(case["dp"]):
                predictions = []
                for index in range(turn * case["microbatches"], (turn + 1) * case["microbatches"]):
                    batch = microbatch(case, numbers, step, replica, index)
                    output = whole_output(case, stages, batch)
                    loss = whole_loss(case, stages, output, batch[-1])
                    ((scaler.scale(loss) if case["scaler"] else loss) * case["loss_weight"]).backward()
                    losses[f"microbatch {index} of replica {replica}"] = loss
                    if case["schedule"]:
                        predictions.append(prediction_in(case, output))
                    if not case["in_script"]:
                        sums.append(gradients_so_far(parameters, scaler.get_scale() if case["scaler"] else 1))
                if case["schedule"] and case["option"] != "no_outputs":
                    outputs[f"call {turn} of replica {replica}"] = joined(case, predictions)
        note(case, observed, step, "loss", losses)
        if case["schedule"]:
            note(case, observed, step, "output", outputs)
        overflows = case["scaler"] and step == OVERFLOW_STEP
        if overflows:
            overflow(stages)
        if case["scaler"]:
            scaler.unscale_(optimizer)
        if (case["wrapper"] != "fsdp1" or case["orig_params"]) and not overflows:
            note(case, observed, step, "gradient", {name: p.grad for name, p in parameters.items()})
            if not case["in_script"]:
                stacks = {f"{name} so far": torch.stack([one[name] for one in sums]) for name in parameters}
                note(case, observed, step, "gradient", stacks)
        if case["clip"] == "value" and not overflows:
            torch.nn.utils.clip_grad_value_(stages.parameters(), case["max_value"])
        elif case["clip"] and not overflows:
            norm = torch.nn.utils.clip_grad_norm_(stages.parameters(), case["max_norm"], float(case["clip"]))
            note(case, observed, step, "norm", {"the gradients": norm})
        if case["between_at"] == "update":
            do_between(case, observed, step, stages, parameters, numbers)
        finish_step(case, optimizer, scaler)
        note(case, observed, step, "parameter", parameters)
        if case["scaler"]:
            note(case, observed, step, "scale", {"the loss": numbers.new_tensor(scaler.get_scale())})
        for stage in stages if case["counter"] else ():  # each replica counts only its own forwards
            counts = {name: count / case["dp"] for name, count in counts_in(stage, numbers).items()}
            note(case, observed, step, "buffer", counts)
        note_state(case, observed, step, parameters, optimizer.state)
    if case["join"]:
        for replica in range(1, case["dp"]):
            batch = microbatch(case, numbers, case["steps"] + 1, replica, 0)
            loss = whole_loss(case, stages, whole_output(case, stages, batch), batch[-1])
            (loss / (case["dp"] - (case["join"] == "remaining"))).backward()
        optimizer.step()
        note(case, observed, case["steps"] + 1, "parameter", parameters)
    return locals()
