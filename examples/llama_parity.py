"""Is a Llama right under TP and FSDP2? docs/parity.md says how to run it."""

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from transformers import LlamaConfig, LlamaForCausalLM

import rankdiff

CONFIG = LlamaConfig(vocab_size=128, hidden_size=64, intermediate_size=96, num_hidden_layers=2)
STYLES = {"colwise": ColwiseParallel(), "rowwise": RowwiseParallel()}


@rankdiff.parity(
    mesh={"dp": 2, "tp": 2},
    data="dp",
    model=lambda: LlamaForCausalLM(CONFIG),
    batch=lambda: torch.randint(128, (4, 16)),
    loss=lambda model, tokens: model(tokens, labels=tokens).loss,
)
def llama(model: LlamaForCausalLM, mesh: DeviceMesh) -> object:
    parallelize_module(model.model, mesh["tp"], {k: STYLES[v] for k, v in CONFIG.base_model_tp_plan.items()})
    return fully_shard(model, mesh=mesh["dp"])
