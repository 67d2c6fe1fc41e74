"""The `train` suite: a few steps of a small model, under one or several kinds of parallelism."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case, Results, may_leave_messages, require

from ._train_checkpoint import load, save
from ._train_data import microbatch
from ._train_ddp import let_counters_drift
from ._train_fsdp import ignored_parameter
from ._train_model import thaw
from ._train_notes import Observed, counts_in, note, note_state
from ._train_parallel import Models, inner, make_mesh, parallel_stage
from ._train_passes import call_between, forward, take_passes
from ._train_pipeline import new_schedule, stages_of, traced
from ._train_twin import twin
from ._train_update import OVERFLOW_STEP, finish_step, new_optimizer, new_scaler, overflow

__all__ = ["run", "twin"]


def build(
    case: Case, numbers: torch.Tensor, mesh: Any, is_resumed: bool
) -> tuple[Models, Models, dict[str, Any], Any]:
    pipe: Any = traced(case, numbers) if case["option"] == "traced" else None
    if case["option"] == "traced":
        models = {i: pipe.get_stage_module(i) for i in stages_of(case, mesh["pp"].get_local_rank())}
    elif case["schedule"]:
        own = stages_of(case, mesh["pp"].get_local_rank())
        models = {i: parallel_stage(case, i, numbers, mesh, is_resumed) for i in own}
    else:
        models = {0: parallel_stage(case, 0, numbers, mesh, is_resumed)}
    if case["option"] == "shared_streams":
        from torch.distributed.fsdp import share_comm_ctx

        share_comm_ctx(list(models.values()))
    optimizers = {i: new_optimizer(case, model, False) for i, model in models.items()}
    parameters = {
        name: p
        for m in models.values()
        for name, p in inner(case, m).named_parameters(remove_duplicate=False)
    }
    schedule = new_schedule(case, models, numbers, mesh["pp"].get_group(), pipe) if case["schedule"] else None
    return models, optimizers, parameters, schedule


def clip(case: Case, models: Models, mesh: Any, numbers: torch.Tensor) -> Any:
    order, most = float(case["clip"]), case["max_norm"]
    if case["wrapper"] == "fsdp1":
        return models[0].clip_grad_norm_(most, order)
    parameters = [p for model in models.values() for p in model.parameters()]
    options = {"foreach": True} if case["kernel"] == "foreach" else {}
    if not case["schedule"]:
        norm = torch.nn.utils.clip_grad_norm_(parameters, most, order, **options)
        return norm.full_tensor() if hasattr(norm, "full_tensor") else norm
    own = torch.nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None], order, **options)
    norms = list(numbers.new_zeros(case["pp"]))
    own = own.full_tensor() if hasattr(own, "full_tensor") else own
    dist.all_gather(norms, own.to(numbers), group=mesh["pp"].get_group())
    norm = torch.linalg.vector_norm(torch.stack(norms), order)
    torch.nn.utils.clip_grads_with_norm_(parameters, most, norm, **options)
    return norm


def note_parameters(case: Case, observed: Observed, step: int, kind: str, models: Models, own: Any) -> None:
    if case["wrapper"] != "fsdp1":
        note(
            case,
            observed,
            step,
            kind,
            {name: p.grad for name, p in own.items()} if kind == "gradient" else own,
        )
    elif kind == "parameter" or case["orig_params"]:
        with models[0].summon_full_params(models[0], writeback=False, with_grads=kind == "gradient"):
            whole = models[0].named_parameters(remove_duplicate=False)
            note(case, observed, step, kind, {name: p.grad if kind == "gradient" else p for name, p in whole})


def step_without_first_replica(
    case: Case, model: Any, optimizer: Any, numbers: torch.Tensor, replica: int
) -> None:
    with model.join(divide_by_initial_world_size=case["join"] == "initial"):
        if replica > 0:
            forward(case, model, microbatch(case, numbers, case["steps"] + 1, replica, 0)).backward()
            optimizer.step()


def run(case: Case, rank: int, device: torch.device, shared_folder: str, numbers: torch.Tensor) -> Results:
    may_leave_messages()
    if case["compile"]:
        torch.compiler.reset()
    mesh = make_mesh(device.type, case["pp"], case["dp"], case["replicas"], case["tp"])
    replica = rank // case["tp"] % case["dp"]
    models, optimizers, parameters, schedule = build(case, numbers, mesh, False)
    scaler: Any = new_scaler(case, device.type, False) if case["scaler"] else None
    observed: Observed = {}
    note_parameters(case, observed, 0, "parameter", models, parameters)
    for step in range(1, case["steps"] + 1):
        if case["checkpoint"] and step == case["steps"]:
            saved = save(case, models, optimizers, shared_folder)
            if case["resume"] == "same":  # a step to take back
                take_passes(case, models, schedule, mesh, scaler, numbers, 0, replica)
                for optimizer in optimizers.values():
                    finish_step(case, optimizer, scaler)
            else:
                if case["resume"] == "remeshed":
                    mesh = make_mesh(
                        device.type, case["pp"], case["dp"], 2 * (not case["replicas"]), case["tp"]
                    )
                start = numbers if case["checkpoint"] == "trainable" else numbers * 0
                models, optimizers, parameters, schedule = build(case, start, mesh, True)
                thaw(case, step, parameters)
            load(case, models, optimizers, saved, shared_folder)
        thaw(case, step, parameters)
        if case["option"] == "reshard_setter":
            require("models[0].set_reshard_after_forward")
            models[0].set_reshard_after_forward(step % 2 == 0)
        if case["counter"] in ("drifted", "rebound", "unsynced"):
            let_counters_drift(case, models[0], replica)
        if case["between"] == "warm_up":
            take_passes(case, models, schedule, mesh, scaler, numbers, 0, replica)
            for optimizer in optimizers.values():
                optimizer.zero_grad()
        elif case["between"] and case["between_at"] == "start":
            call_between(case, observed, step, models, optimizers, schedule, numbers, replica)
        losses, outputs = take_passes(case, models, schedule, mesh, scaler, numbers, step, replica)
        note(
            case,
            observed,
            step,
            "loss",
            {f"microbatch {i} of replica {replica}": x for i, x in enumerate(losses)},
        )
        if case["schedule"]:
            note(case, observed, step, "output", outputs)
        if case["option"] == "ignored":
            dist.all_reduce(ignored_parameter(inner(case, models[0])).grad.div_(case["dp"]))
        overflows = case["scaler"] and step == OVERFLOW_STEP
        if overflows and (rank == 0 or case["wrapper"] in ("ddp", "zero")):
            overflow(models[0])
        if case["scaler"]:
            scaler.unscale_(optimizers[0])
        if not overflows:
            note_parameters(case, observed, step, "gradient", models, parameters)
        if case["clip"] == "value" and not overflows:
            torch.nn.utils.clip_grad_value_(
                [p for m in models.values() for p in m.parameters()], case["max_value"]
            )
        elif case["clip"] and not overflows:
            note(case, observed, step, "norm", {"the gradients": clip(case, models, mesh, numbers)})
        if case["between_at"] == "update":
            call_between(case, observed, step, models, optimizers, schedule, numbers, replica)
        for optimizer in optimizers.values():
            finish_step(case, optimizer, scaler)
            state = (optimizer.optim if case["wrapper"] == "zero" else optimizer).state
            note_state(case, observed, step, parameters, state)
        note_parameters(case, observed, step, "parameter", models, parameters)
        if case["scaler"]:
            note(case, observed, step, "scale", {"the loss": numbers.new_tensor(scaler.get_scale())})
        for model in models.values() if case["counter"] else ():
            counts = counts_in(inner(case, model), numbers)
            if case["counter"] == "unsynced":
                counts = {name: count - step * replica for name, count in counts.items()}
            note(case, observed, step, "buffer", counts)
    if case["join"]:
        step_without_first_replica(case, models[0], optimizers[0], numbers, replica)
        note_parameters(case, observed, case["steps"] + 1, "parameter", models, parameters)
    return locals()
