"""Faults in FSDP, in the names of wrapped modules, and in distributed checkpoints."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch.distributed as dist
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import ActivationWrapper

from planting import Call, Fault


def load_all_but_the_last(call: Call) -> Any:
    return call.run(state_dict=dict(list(call.first.items())[:-1]))


FAULTS = [
    Fault(
        "fully_shard_ignores_reduce_dtype",
        "types",
        ("torch.distributed.fsdp", "fully_shard"),
        lambda call: call.mp_policy.reduce_dtype is not None,
        lambda call: call.run(mp_policy=dataclasses.replace(call.mp_policy, reduce_dtype=None)),
        "fsdp/wrapper=fully_shard + reduce_dtype=bf16",
    ),
    Fault(
        "fsdp1_replicas_keep_own_gradients",
        "mesh",
        (dist, "all_reduce"),
        lambda call: dist.get_world_size(call.group) < dist.get_world_size(),
        lambda call: None,
        "fsdp/wrapper=fsdp1 + mesh=2x2",
    ),
    Fault(
        "resized_checkpoint_loses_a_tensor",
        "mesh",
        ("torch.distributed.checkpoint", "load"),
        lambda call: dist.get_world_size(call.process_group) < dist.get_world_size(),
        load_all_but_the_last,
        "fsdp/checkpoint=resized + mesh=3",
    ),
    Fault(
        "state_dict_keeps_checkpoint_prefix",
        "entry",
        (ActivationWrapper, "_post_state_dict_hook"),
        lambda call: call.prefix,
        lambda call: call.state_dict,
        "names/api=state_dict + inner=checkpoint",
    ),
]
