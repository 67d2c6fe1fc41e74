"""The pipelines of the `train` suite."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed import pipelining

from rankdiff_program import Case, require

from ._train_model import ROWS, loss_of, microbatch

SCHEDULES = {
    "gpipe": "ScheduleGPipe",
    "1f1b": "Schedule1F1B",
    "interleaved": "ScheduleInterleaved1F1B",
    "looped_bfs": "ScheduleLoopedBFS",
    "zero_bubble": "ScheduleInterleavedZeroBubble",
    "zbv": "ScheduleZBVZeroBubble",
    "dualpipev": "ScheduleDualPipeV",
}


def stages_of(case: Case, position: int) -> list[int]:
    if case["stages"] == case["pp"]:
        return [position]
    is_v = case["schedule"] in ("zbv", "dualpipev")
    return [position, case["stages"] - 1 - position if is_v else position + case["pp"]]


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


def new_schedule(case: Case, models: dict[int, Any], numbers: torch.Tensor, group: Any) -> Any:
    stages = []
    for index, model in models.items():
        shapes = stated_shapes(case, index, numbers) if case["shapes"] == "stated" else {}
        stages.append(
            pipelining.PipelineStage(model, index, case["stages"], numbers.device, group=group, **shapes)
        )
    require(f"pipelining.{SCHEDULES[case['schedule']]}", "scale_grads")
    options = {} if case["scale_grads"] else {"scale_grads": False}
    return getattr(pipelining, SCHEDULES[case["schedule"]])(
        stages[0] if case["stages"] == case["pp"] else stages,
        case["microbatches"],
        loss_fn=lambda output, target: loss_of(case, output, target),
        **options,
    )


def run_schedule(
    case: Case, call: Any, models: dict[int, Any], numbers: torch.Tensor, step: int, replica: int, turn: int
) -> list[torch.Tensor]:
    """Returns the losses, on the last stage."""
    count = case["microbatches"]
    batches = [microbatch(case, numbers, step, replica, turn * count + i) for i in range(count)]
    *inputs, target = map(torch.cat, zip(*batches))
    losses: list[torch.Tensor] = []
    if case["branch"]:  # this fills the empty tensors on which shapes are inferred, and so fixes their route
        torch.use_deterministic_algorithms(True, warn_only=True)
    call(
        *inputs if 0 in models else (), target=target if case["stages"] - 1 in models else None, losses=losses
    )
    if case["branch"]:
        torch.use_deterministic_algorithms(False)
    return losses
