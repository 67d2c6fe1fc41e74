"""The optimizers and gradient scalers of the `train` suite, which the ranks and the twin share."""

from __future__ import annotations

from typing import Any

import torch

from rankdiff_program import Case

OVERFLOW_STEP = 2


def optimizer_class(case: Case) -> Any:
    if case["optimizer"] == "adam":
        return torch.optim.AdamW if case["variant"] else torch.optim.Adam
    return torch.optim.SGD


def groups_of(case: Case, model: Any) -> Any:
    if not case["groups"]:
        return model.parameters()
    weights = [p for name, p in model.named_parameters() if name.endswith("weight")]
    biases = [p for name, p in model.named_parameters() if name.endswith("bias")]
    return [{"params": weights}, {"params": biases, "lr": 0.25}]


def new_optimizer(case: Case, model: Any, is_twin: bool) -> Any:
    options: dict[str, Any] = {"lr": 0.125}
    if case["optimizer"] == "momentum":
        options["momentum"] = 0.5
    if case["optimizer"] == "adam":
        options["eps"] = 2**-10  # a smaller one would blow up the rounding errors of small gradients
    if case["variant"]:
        options["weight_decay"] = 0.25
    if case["variant"] and case["optimizer"] == "momentum":
        options["nesterov"] = True
    if case["variant"] and case["optimizer"] == "adam":
        options["amsgrad"] = True
        options["betas"] = (0.5, 0.25)  # so that the second moment also falls
    if case["kernel"] != "loop" and not is_twin:
        options[case["kernel"]] = True
    if case["wrapper"] != "zero" or is_twin:
        return optimizer_class(case)(groups_of(case, model), **options)
    from torch.distributed.optim import ZeroRedundancyOptimizer

    if case["option"] == "bucket_view":
        options["parameters_as_bucket_view"] = True
    if case["option"] != "added_group":
        return ZeroRedundancyOptimizer(groups_of(case, model), optimizer_class(case), **options)
    first, second = groups_of(case, model)
    optimizer = ZeroRedundancyOptimizer([first], optimizer_class(case), **options)
    optimizer.add_param_group(second)
    return optimizer


def finish_step(case: Case, optimizer: Any, scaler: Any) -> None:
    if case["scaler"]:
        scaler.step(optimizer)
        scaler.update()
    else:
        optimizer.step()
    optimizer.zero_grad(set_to_none=not case["keep_grads"])
    if case["groups"]:
        for group in optimizer.param_groups:
            group["lr"] /= 2


def new_scaler(case: Case, device_type: str, is_twin: bool) -> Any:
    if case["wrapper"] != "fsdp1" or is_twin:
        return torch.amp.GradScaler(device_type, init_scale=4.0, growth_interval=1)
    from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler

    return ShardedGradScaler(device_type, init_scale=4.0, growth_interval=1)


def overflow(model: Any) -> None:
    """One element is enough for every rank to skip the step."""
    gradients = (getattr(p.grad, "_local_tensor", p.grad) for p in model.parameters() if p.grad is not None)
    next(gradient for gradient in gradients if gradient.numel()).view(-1)[0] = float("inf")
