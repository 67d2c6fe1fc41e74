"""The `train` suite: a few steps of a small model, under one or several kinds of parallelism."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict
from torch.distributed.tensor.parallel import loss_parallel

from rankdiff_program import Case, Results, may_leave_messages

from ._train_model import loss_of, microbatch, new_optimizer
from ._train_parallel import make_mesh, parallel_stage
from ._train_pipeline import new_schedule, run_schedule, stages_of
from ._train_state import Observed, load, note, note_state, save
from ._train_twin import MAX_NORM, twin

__all__ = ["run", "twin"]

Models = dict[int, Any]  # by stage


def inner(case: Case, model: Any) -> Any:
    return model.module if case["wrapper"] in ("ddp", "zero", "fsdp1") else model


def build(case: Case, numbers: torch.Tensor, mesh: Any) -> tuple[Models, Models, dict[str, Any], Any]:
    if case["schedule"]:
        models = {
            i: parallel_stage(case, i, numbers, mesh) for i in stages_of(case, mesh["pp"].get_local_rank())
        }
    else:
        models = {0: parallel_stage(case, 0, numbers, mesh)}
    optimizers = {i: new_optimizer(case, model.parameters(), False) for i, model in models.items()}
    parameters = {
        name: p
        for m in models.values()
        for name, p in inner(case, m).named_parameters(remove_duplicate=False)
    }
    schedule = new_schedule(case, models, numbers, mesh["pp"].get_group()) if case["schedule"] else None
    return models, optimizers, parameters, schedule


def forward(case: Case, model: Any, batch: list[torch.Tensor]) -> torch.Tensor:
    loss = loss_of(case, model(*batch[:-1]), batch[-1])
    return loss + inner(case, model).kept.square().mean() if case["flow"] == "side" else loss


def accumulate(
    case: Case, models: Models, schedule: Any, numbers: torch.Tensor, step: int, replica: int
) -> Any:
    losses = []
    for turn in range(case["accumulate"]):
        if case["schedule"]:
            losses += run_schedule(case, schedule.step, models, numbers, step, replica, turn)
        else:
            is_last = turn == case["accumulate"] - 1
            if case["sync"] in ("last", "unsharded") and case["wrapper"] == "fully_shard":
                models[0].set_requires_gradient_sync(is_last)
            if case["sync"] == "unsharded":
                models[0].set_reshard_after_backward(is_last)
            if case["sync"] == "reduce_scatter":
                models[0].set_requires_all_reduce(is_last)
            waits = case["sync"] == "last" and case["wrapper"] != "fully_shard"
            with (
                models[0].no_sync() if waits and not is_last else contextlib.nullcontext(),
                loss_parallel() if case["loss_parallel"] else contextlib.nullcontext(),
            ):
                losses.append(forward(case, models[0], microbatch(case, numbers, step, replica, turn)))
                losses[-1].backward()
    return losses


def call_between(
    case: Case, models: Models, optimizers: Models, schedule: Any, numbers: torch.Tensor, replica: int
) -> None:
    """None of these may change what training computes."""
    if case["between"] == "warm_up":
        accumulate(case, models, schedule, numbers, 0, replica)
    for index, model in models.items():
        if case["between"] == "warm_up":
            optimizers[index].zero_grad()
        elif case["between"] == "eval":
            model.eval()
        elif case["between"] == "read_state":
            get_state_dict(model, optimizers[index])
        elif case["between"] == "read_full":
            get_state_dict(model, optimizers[index], options=StateDictOptions(full_state_dict=True))
        elif case["between"] == "unshard":
            model.unshard(async_op=True).wait()
            model.reshard()
    if case["between"] == "forward":
        models[0](*microbatch(case, numbers, 0, replica, 0)[:-1])
    elif case["between"] in ("eval", "no_grad"):
        with torch.no_grad():
            if case["schedule"]:
                run_schedule(case, schedule.eval, models, numbers, 0, replica, 0)
            else:
                models[0](*microbatch(case, numbers, 0, replica, 0)[:-1])
    if case["between"] == "eval":
        for model in models.values():
            model.train()


def clip(case: Case, models: Models, mesh: Any, numbers: torch.Tensor) -> Any:
    order = float(case["clip"])
    if case["wrapper"] == "fsdp1":
        return models[0].clip_grad_norm_(MAX_NORM, order)
    parameters = [p for model in models.values() for p in model.parameters()]
    if not case["schedule"]:
        norm = torch.nn.utils.clip_grad_norm_(parameters, MAX_NORM, order)
        return norm.full_tensor() if hasattr(norm, "full_tensor") else norm
    own = torch.nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None], order)
    norms = list(numbers.new_zeros(case["pp"]))
    own = own.full_tensor() if hasattr(own, "full_tensor") else own
    dist.all_gather(norms, own.to(numbers), group=mesh["pp"].get_group())
    norm = torch.linalg.vector_norm(torch.stack(norms), order)
    torch.nn.utils.clip_grads_with_norm_(parameters, MAX_NORM, norm)
    return norm


def note_parameters(case: Case, observed: Observed, step: int, kind: str, models: Models, own: Any) -> None:
    if case["wrapper"] != "fsdp1":
        note(observed, step, kind, {name: p.grad for name, p in own.items()} if kind == "gradient" else own)
    elif kind == "parameter" or case["orig_params"]:
        with models[0].summon_full_params(models[0], writeback=False, with_grads=kind == "gradient"):
            whole = models[0].named_parameters(remove_duplicate=False)
            note(observed, step, kind, {name: p.grad if kind == "gradient" else p for name, p in whole})


def run(case: Case, rank: int, device: torch.device, shared_folder: str, numbers: torch.Tensor) -> Results:
    may_leave_messages()
    if case["compile"]:
        torch.compiler.reset()
    mesh = make_mesh(device.type, case["pp"], case["dp"], case["replicas"], case["tp"])
    replica = rank // case["tp"] % case["dp"]
    models, optimizers, parameters, schedule = build(case, numbers, mesh)
    observed: Observed = {}
    note_parameters(case, observed, 0, "parameter", models, parameters)
    for step in range(1, case["steps"] + 1):
        if case["checkpoint"] and step == case["steps"]:
            state = save(case, models, optimizers, shared_folder)
            models, optimizers, parameters, schedule = build(case, numbers * 0, mesh)
            load(case, models, optimizers, state, shared_folder)
        if case["between"] and case["between_at"] == "start":
            call_between(case, models, optimizers, schedule, numbers, replica)
        losses = accumulate(case, models, schedule, numbers, step, replica)
        note(
            observed, step, "loss", {f"microbatch {i} of replica {replica}": x for i, x in enumerate(losses)}
        )
        note_parameters(case, observed, step, "gradient", models, parameters)
        if case["clip"]:
            note(observed, step, "norm", {"the gradients": clip(case, models, mesh, numbers)})
        if case["between_at"] == "update":
            call_between(case, models, optimizers, schedule, numbers, replica)
        for optimizer in optimizers.values():
            optimizer.step()
            optimizer.zero_grad(set_to_none=not case["keep_grads"])
            note_state(
                case,
                observed,
                step,
                parameters,
                (optimizer.optim if case["wrapper"] == "zero" else optimizer).state,
            )
        note_parameters(case, observed, step, "parameter", models, parameters)
        if case["counter"]:
            for model in models.values():
                buffers = inner(case, model).named_buffers()
                note(
                    observed,
                    step,
                    "buffer",
                    {name.replace("_fsdp_wrapped_module.", ""): b for name, b in buffers},
                )
    return locals()
