"""The pipelines of the `train` suite."""

from __future__ import annotations

import inspect
from typing import Any

import torch
from torch.distributed import pipelining
from torch.distributed.pipelining.microbatch import TensorChunkSpec

from rankdiff_program import Case, absent, require

from ._train_data import ROWS, loss_of, microbatch, prediction_in
from ._train_model import filled_stage, tie

SCHEDULES = {
    "gpipe": "ScheduleGPipe",
    "1f1b": "Schedule1F1B",
    "interleaved": "ScheduleInterleaved1F1B",
    "looped_bfs": "ScheduleLoopedBFS",
    "zero_bubble": "ScheduleInterleavedZeroBubble",
    "zbv": "ScheduleZBVZeroBubble",
    "dualpipev": "ScheduleDualPipeV",
}


class Chain(torch.nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        for stage in self:
            x = stage(*x) if isinstance(x, tuple) else stage(x)
        return x


def stages_of(case: Case, position: int) -> list[int]:
    if case["stages"] == case["pp"]:
        return [position]
    is_v = case["schedule"] in ("zbv", "dualpipev")
    return [position, case["stages"] - 1 - position if is_v else position + case["pp"]]


def traced(case: Case, numbers: torch.Tensor) -> Any:
    """The whole model, cut by torch's tracer. Its parameters' names begin with the number of the stage."""
    whole = Chain(filled_stage(case, index, numbers) for index in range(case["stages"]))
    for stage in whole:
        tie(case, stage)
    cuts = {str(index): pipelining.SplitPoint.BEGINNING for index in range(1, case["stages"])}
    return pipelining.pipeline(whole, (microbatch(case, numbers, 0, 0, 0)[0],), split_spec=cuts)


def stated_shapes(case: Case, index: int, numbers: torch.Tensor) -> dict[str, Any]:
    """An example needs a gradient where the real tensor does."""
    between = numbers.new_zeros(ROWS, case["length"], case["width"]).requires_grad_()
    first = microbatch(case, numbers, 0, 0, 0)[0]
    last = (
        numbers.new_zeros(ROWS, case["length"], case["words"]).requires_grad_() if case["head"] else between
    )
    return {
        "input_args": between if index else first,
        "output_args": between if index < case["stages"] - 1 else last,
    }


def new_schedule(case: Case, models: dict[int, Any], numbers: torch.Tensor, group: Any, pipe: Any) -> Any:
    stages = []
    for index, model in models.items():
        shapes = stated_shapes(case, index, numbers) if case["shapes"] == "stated" else {}
        if case["option"] == "traced":
            stages.append(pipelining.build_stage(model, index, pipe.info(), numbers.device, group))
        else:
            stages.append(
                pipelining.PipelineStage(model, index, case["stages"], numbers.device, group=group, **shapes)
            )
    require(f"pipelining.{SCHEDULES[case['schedule']]}", "scale_grads")
    options: dict[str, Any] = {} if case["scale_grads"] else {"scale_grads": False}
    if case["option"] == "chunk_spec":
        options["args_chunk_spec"] = TensorChunkSpec.from_tuple((1,))
        options["output_merge_spec"] = TensorChunkSpec(1)
    if case["option"] == "defer_recv":
        require(f"pipelining.{SCHEDULES[case['schedule']]}", "defer_pp_recv")
        options["defer_pp_recv"] = True
    if case["option"] == "loss_kwargs":
        options["loss_fn"] = lambda output, target, weight=0: loss_of(case, output, target) * weight
    else:
        options["loss_fn"] = lambda output, target: loss_of(case, output, target)
    return getattr(pipelining, SCHEDULES[case["schedule"]])(
        stages[0] if case["stages"] == case["pp"] else stages, case["microbatches"], **options
    )


def require_of_step(keyword: str) -> None:
    """A keyword that `step` does not name goes to the model."""
    if keyword not in inspect.signature(pipelining.ScheduleGPipe.step).parameters:
        absent(f"the build's schedules take no {keyword}")


def call_schedule(case: Case, call: Any, models: dict[int, Any], batches: Any, losses: Any) -> Any:
    options: dict[str, Any] = {}
    if case["option"] == "no_outputs":
        require_of_step("return_outputs")
        options["return_outputs"] = False
    if case["option"] == "loss_kwargs":
        require_of_step("loss_kwargs")
        options["loss_kwargs"] = {"weight": 1}
    if case["option"] == "presplit":
        require_of_step("arg_mbs")
        arguments = [tuple(batch[:-1]) for batch in batches] if 0 in models else None
        targets = [batch[-1] for batch in batches] if case["stages"] - 1 in models else None
        return call(arg_mbs=arguments, target_mbs=targets, losses=losses)
    *inputs, target = map(torch.cat, zip(*batches))
    if case["option"] == "chunk_spec":
        inputs = [torch.cat([batch[0] for batch in batches], 1)]
    if case["keywords"] and 0 in models:
        options["gate"] = inputs.pop()
    return call(
        *inputs if 0 in models else (),
        target=target if case["stages"] - 1 in models else None,
        losses=losses,
        **options,
    )


def run_schedule(
    case: Case, call: Any, models: dict[int, Any], numbers: torch.Tensor, step: int, replica: int, turn: int
) -> tuple[list[torch.Tensor], Any]:
    """Returns the losses and the predictions, on the last stage."""
    count = case["microbatches"]
    batches = [microbatch(case, numbers, step, replica, turn * count + i) for i in range(count)]
    losses: list[torch.Tensor] = []
    if case["branch"]:  # this fills the empty tensors on which shapes are inferred, and so fixes their route
        torch.use_deterministic_algorithms(True, warn_only=True)
    output = call_schedule(case, call, models, batches, losses)
    if case["branch"]:
        torch.use_deterministic_algorithms(False)
    return losses, None if output is None else prediction_in(case, output)
