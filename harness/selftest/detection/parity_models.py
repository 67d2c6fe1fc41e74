"""Parity cases that are right: models of transformers, each under several wrappers, types and seeds.

A failure here is a false alarm. SEEDS in the environment says how many seeds each gets, and PRETRAINED adds a
model from the Hugging Face Hub.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from transformers import (
    AutoModelForMaskedLM,
    BertForMaskedLM,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    MixtralConfig,
    MixtralForCausalLM,
)

import rankdiff

VOCABULARY = 128
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
MODELS = {
    "llama": lambda: LlamaForCausalLM(LlamaConfig(**SIZES)),
    "gpt2": lambda: GPT2LMHeadModel(GPT2Config(vocab_size=VOCABULARY, n_embd=64, n_layer=2, n_head=4)),
    "mixtral": lambda: MixtralForCausalLM(MixtralConfig(**SIZES, num_local_experts=4)),
}
STYLES = {"colwise": ColwiseParallel(), "rowwise": RowwiseParallel()}


def mean_loss(model: Any, tokens: torch.Tensor) -> Any:
    return model(tokens, labels=tokens).loss


def ddp(model: Any, mesh: Any) -> Any:
    return DistributedDataParallel(model, process_group=mesh.get_group("dp"))


def fsdp(model: Any, mesh: Any) -> Any:
    for block in (
        block for blocks in model.modules() if type(blocks) is torch.nn.ModuleList for block in blocks
    ):
        fully_shard(block, mesh=mesh["dp"])
    return fully_shard(model, mesh=mesh["dp"])


def tp_fsdp(model: Any, mesh: Any) -> Any:
    plan = {name: STYLES[style] for name, style in model.config.base_model_tp_plan.items()}
    parallelize_module(model.model, mesh["tp"], plan)
    return fsdp(model, mesh)


def seeded(seed: int, make: Callable[[], Any], dtype: torch.dtype | None = None) -> Any:
    torch.manual_seed(seed)
    return make() if dtype is None else make().to(dtype)


def add_case(name: str, parallelise: Any, model: Callable[[], Any], seed: int) -> None:
    def function(model: Any, mesh: Any) -> Any:
        return parallelise(model, mesh)

    function.__name__ = name
    rankdiff.parity(
        mesh={"dp": 2, "tp": 2} if parallelise is tp_fsdp else {"dp": 2},
        data="dp",
        model=model,
        batch=functools.partial(seeded, seed, lambda: torch.randint(VOCABULARY, (4, 16))),
        loss=mean_loss,
    )(function)


def pretrained() -> BertForMaskedLM:
    return AutoModelForMaskedLM.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").train()


for model_name, wrapper, type_name, number in itertools.product(
    MODELS, [ddp, fsdp, tp_fsdp], ["float32", "bfloat16"], range(int(os.environ.get("SEEDS", "1")))
):
    if (model_name, wrapper) != ("gpt2", tp_fsdp):  # it has no plan
        make_model = functools.partial(seeded, number, MODELS[model_name], getattr(torch, type_name))
        add_case(f"{model_name}_{wrapper.__name__}_{type_name}_{number}", wrapper, make_model, number)

for wrapper, type_name in itertools.product([ddp, fsdp], ["float32", "bfloat16"]):
    if "PRETRAINED" in os.environ:
        make_model = functools.partial(seeded, 0, pretrained, getattr(torch, type_name))
        add_case(f"pretrained_{wrapper.__name__}_{type_name}", wrapper, make_model, 0)
