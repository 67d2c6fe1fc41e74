"""Parity cases on small transformers models: 20 with one mistake each, and 8 `right_` ones with none.

The labels in RIGHT_LAYER are model-labelled. They and the cases were written without sight of the judge,
and before any case was run. The cases need the packages transformers and accelerate.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor
from torch.nn import functional
from transformers import (
    AttentionInterface,
    GPT2Config,
    GPT2LMHeadModel,
    LlamaConfig,
    LlamaForCausalLM,
    MixtralConfig,
    MixtralForCausalLM,
)

import rankdiff

# Where each mistake first goes wrong, by names in the whole model. "*" accepts any parameter.
RIGHT_LAYER: dict[str, list[str]] = {
    "row_output_not_reduced": ["model.layers.1.mlp.down_proj"],
    "key_input_gradient_not_reduced": ["model.layers.1.self_attn.k_proj"],
    "row_gradient_reduced_again": ["model.layers.0.self_attn.o_proj"],
    "row_sum_in_half_precision": ["model.layers.1.mlp.down_proj"],
    "bias_on_every_rank": ["transformer.h.1.mlp.c_proj", "transformer.h.1.mlp.c_proj.bias"],
    "fused_qkv_in_plain_chunks": [
        "transformer.h.0.attn.c_attn",
        "transformer.h.0.attn.c_attn.weight",
        "transformer.h.0.attn.c_attn.bias",
    ],
    "kv_heads_dealt_in_turn": [
        "model.layers.0.self_attn.k_proj",
        "model.layers.0.self_attn.k_proj.weight",
        "model.layers.0.self_attn.v_proj",
        "model.layers.0.self_attn.v_proj.weight",
        "model.layers.0.self_attn",
    ],
    "scale_from_local_heads": ["model.layers.0.self_attn"],
    "vocabulary_range_off_by_one": ["model.embed_tokens"],
    "cross_entropy_with_local_maximum": ["the loss"],
    "head_untied_by_sharding": ["transformer.wte.weight", "lm_head.weight"],
    "norm_gradients_not_reduced": [
        "model.layers.0.post_attention_layernorm.weight",
        "model.layers.1.post_attention_layernorm.weight",
    ],
    "rotary_positions_not_offset": ["model.rotary_emb"],
    "initialised_again_after_sharding": [
        "model.layers.1.self_attn.o_proj",
        "model.layers.1.self_attn.o_proj.weight",
    ],
    "gradient_averaged_over_the_world": ["model.layers.0.mlp.up_proj.weight"],
    "clipped_by_local_norm": ["*"],
    "norms_not_broadcast_after_step": [
        "model.layers.0.input_layernorm.weight",
        "model.layers.0.post_attention_layernorm.weight",
        "model.layers.1.input_layernorm.weight",
        "model.layers.1.post_attention_layernorm.weight",
        "model.norm.weight",
    ],
    "expert_gradients_not_scaled": [
        "model.layers.0.mlp.experts.gate_up_proj",
        "model.layers.0.mlp.experts.down_proj",
        "model.layers.1.mlp.experts.gate_up_proj",
        "model.layers.1.mlp.experts.down_proj",
    ],
    "routing_gradient_not_reduced": [
        "model.layers.1.mlp.experts",
        "model.layers.1.mlp.gate",
        "model.layers.1.mlp.gate.weight",
    ],
    "mean_of_unequal_token_counts": ["the loss"],
}

VOCABULARY = 128
HIDDEN = 64
IGNORED = -100
MAX_NORM = 0.5
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": HIDDEN,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "use_cache": False,
}

Step = Callable[[Any], Any]


# Models, batches and losses


def llama() -> Any:
    return LlamaForCausalLM(LlamaConfig(**SIZES))


def mixtral() -> Any:
    return MixtralForCausalLM(MixtralConfig(num_local_experts=4, experts_implementation="eager", **SIZES))


def gpt2() -> Any:
    sizes = {"n_embd": HIDDEN, "n_layer": 2, "n_head": 4, "n_positions": 16}
    config = GPT2Config(vocab_size=VOCABULARY, bos_token_id=0, eos_token_id=0, use_cache=False, **sizes)
    return GPT2LMHeadModel(config)


def bf16(make: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: make().to(torch.bfloat16)


def tokens() -> dict[str, Any]:
    ids = torch.randint(VOCABULARY, (4, 16))
    ids[1, 9] = VOCABULARY // 2 - 1  # The last token of the first rank's vocabulary.
    return {"input_ids": ids, "labels": ids.clone()}


def padded_tokens() -> dict[str, Any]:
    batch = tokens()
    batch["labels"][2, 13:] = IGNORED
    batch["labels"][3, 11:] = IGNORED
    return batch


def mean_loss(model: Any, batch: Any) -> Any:
    return model(**batch).loss


def token_weighted_loss(model: Any, batch: Any) -> Any:
    count = (batch["labels"][:, 1:] != IGNORED).sum()
    dist.all_reduce(count)
    return model(**batch, num_items_in_batch=count).loss * dist.get_world_size()


def given(model: Callable[[], Any], **options: Any) -> dict[str, Any]:
    return {"model": model, "batch": tokens, "loss": mean_loss, "mesh": {"tp": 2}, **options}


def split_batch(model: Callable[[], Any], **options: Any) -> dict[str, Any]:
    return given(model, **{"mesh": {"dp": 2}, "data": "dp", **options})


# Collectives, and their pairs for autograd


class Exchange(torch.autograd.Function):  # type: ignore[misc]
    """Applies one function on the way forward, and another on the way back."""

    @staticmethod
    def forward(context: Any, tensor: Any, forward: Step, backward: Step) -> Any:
        context.step = backward
        return forward(tensor).clone()

    @staticmethod
    def backward(context: Any, gradient: Any) -> Any:
        return context.step(gradient), None, None


def same(tensor: Any) -> Any:
    return tensor


class Ranks:
    """The collectives of one mesh dimension."""

    def __init__(self, mesh: Any) -> None:
        self.group = mesh.get_group()
        self.rank: int = mesh.get_local_rank()
        self.size: int = mesh.size()

    def total(self, tensor: Any) -> Any:
        result = tensor.contiguous().clone()
        dist.all_reduce(result, group=self.group)
        return result

    def mean(self, tensor: Any) -> Any:
        return self.total(tensor) / self.size

    def mine(self, tensor: Any, dim: int) -> Any:
        return tensor.chunk(self.size, dim)[self.rank].contiguous()

    def joined(self, tensor: Any, dim: int) -> Any:
        parts = [tensor.new_empty(tensor.shape) for _ in range(self.size)]
        dist.all_gather(parts, tensor.contiguous(), group=self.group)
        return torch.cat(parts, dim)

    def copy(self, tensor: Any) -> Any:
        return Exchange.apply(tensor, same, self.total)

    def reduce(self, tensor: Any) -> Any:
        return Exchange.apply(tensor, self.total, same)

    def split(self, tensor: Any, dim: int) -> Any:
        return Exchange.apply(tensor, partial(self.mine, dim=dim), partial(self.joined, dim=dim))

    def unsplit(self, tensor: Any, dim: int) -> Any:
        return Exchange.apply(tensor, partial(self.joined, dim=dim), partial(self.mine, dim=dim))

    def all_gather(self, tensor: Any, dim: int) -> Any:
        return self.copy(self.unsplit(tensor, dim))

    def reduce_scatter(self, tensor: Any, dim: int) -> Any:
        return self.split(self.reduce(tensor), dim)

    def shard(self, parameter: Any, dim: int, fused: int = 1) -> Any:
        parts = parameter.detach().chunk(fused, dim)
        return nn.Parameter(torch.cat([self.mine(part, dim) for part in parts], dim))


# Tensor parallelism by hand


def linear(module: Any, before: Step = same, after: Step = same) -> None:
    module.forward = lambda x: after(functional.linear(before(x), module.weight))


def split_llama(model: Any, mesh: Any, sequence: bool = False) -> Ranks:
    tp = Ranks(mesh)
    for layer in model.model.layers:
        attention, mlp = layer.self_attn, layer.mlp
        for column in (attention.q_proj, attention.k_proj, attention.v_proj, mlp.gate_proj, mlp.up_proj):
            column.weight = tp.shard(column.weight, 0)
            linear(column, before=same if sequence else tp.copy)
        for row in (attention.o_proj, mlp.down_proj):
            row.weight = tp.shard(row.weight, 1)
            linear(row, after=partial(tp.reduce_scatter, dim=1) if sequence else tp.reduce)
    return tp


def conv1d(module: Any, before: Step = same, after: Step = same) -> None:
    module.forward = lambda x: after(before(x) @ module.weight) + module.bias


def split_gpt2(model: Any, mesh: Any, qkv_parts: int = 3) -> Ranks:
    tp = Ranks(mesh)
    for block in model.transformer.h:
        block.attn.split_size //= tp.size
        for column, fused in ((block.attn.c_attn, qkv_parts), (block.mlp.c_fc, 1)):
            column.weight = tp.shard(column.weight, 1, fused)
            column.bias = tp.shard(column.bias, 0, fused)
            conv1d(column, before=tp.copy)
        for row in (block.attn.c_proj, block.mlp.c_proj):
            row.weight = tp.shard(row.weight, 0)
            conv1d(row, after=tp.reduce)
    return tp


def split_vocabulary(
    model: Any, tp: Ranks, *, short_by: int = 0, global_maximum: bool = True, keep_tie: bool = True
) -> None:
    embedding, head = model.get_input_embeddings(), model.lm_head
    tied = embedding.weight is head.weight
    embedding.weight = tp.shard(embedding.weight, 0)
    head.weight = embedding.weight if tied and keep_tie else tp.shard(head.weight, 0)
    width = VOCABULARY // tp.size
    start = tp.rank * width

    def embed(ids: Any) -> Any:
        inside = (ids >= start) & (ids < start + width - short_by)
        return tp.reduce(functional.embedding((ids - start) * inside, embedding.weight) * inside[..., None])

    def cross_entropy(logits: Any, labels: Any, **_: Any) -> Any:
        logits = logits[:, :-1].to(torch.promote_types(logits.dtype, torch.float32))
        labels = labels[:, 1:] - start
        maximum = logits.detach().amax(-1, keepdim=True)
        if global_maximum:
            dist.all_reduce(maximum, dist.ReduceOp.MAX, group=tp.group)
        logits = logits - maximum
        inside = (labels >= 0) & (labels < width)
        target = logits.gather(-1, (labels * inside)[..., None])[..., 0] * inside
        return (tp.reduce(logits.exp().sum(-1)).log() - tp.reduce(target)).mean()

    embedding.forward = embed
    linear(head, before=tp.copy)
    model.loss_function = cross_entropy


@rankdiff.parity(**given(bf16(llama)))
def right_tensor_and_vocabulary_parallel(model: Any, mesh: Any) -> Any:
    split_vocabulary(model, split_llama(model, mesh))
    return model


@rankdiff.parity(**given(gpt2))
def right_fused_qkv_and_tied_head(model: Any, mesh: Any) -> Any:
    split_vocabulary(model, split_gpt2(model, mesh))
    return model


@rankdiff.parity(**given(bf16(llama)))
def row_output_not_reduced(model: Any, mesh: Any) -> Any:
    split_llama(model, mesh)
    linear(model.model.layers[1].mlp.down_proj)
    return model


@rankdiff.parity(**given(bf16(llama)))
def key_input_gradient_not_reduced(model: Any, mesh: Any) -> Any:
    split_llama(model, mesh)
    linear(model.model.layers[1].self_attn.k_proj)
    return model


@rankdiff.parity(**given(llama))
def row_gradient_reduced_again(model: Any, mesh: Any) -> Any:
    """An all-reduce whose backward is an all-reduce, as that of torch.distributed.nn is."""
    tp = split_llama(model, mesh)
    linear(model.model.layers[0].self_attn.o_proj, after=lambda x: Exchange.apply(x, tp.total, tp.total))
    return model


@rankdiff.parity(**given(llama))
def row_sum_in_half_precision(model: Any, mesh: Any) -> Any:
    tp = split_llama(model, mesh)
    linear(model.model.layers[1].mlp.down_proj, after=lambda x: tp.reduce(x.half()).to(x.dtype))
    return model


@rankdiff.parity(**given(bf16(gpt2)))
def bias_on_every_rank(model: Any, mesh: Any) -> Any:
    tp = split_gpt2(model, mesh)
    row = model.transformer.h[1].mlp.c_proj
    row.forward = lambda x: tp.reduce(x @ row.weight + row.bias)
    return model


@rankdiff.parity(**given(gpt2))
def fused_qkv_in_plain_chunks(model: Any, mesh: Any) -> Any:
    split_gpt2(model, mesh, qkv_parts=1)
    return model


@rankdiff.parity(**given(llama))
def kv_heads_dealt_in_turn(model: Any, mesh: Any) -> Any:
    """Query heads go to the ranks in blocks, but key and value heads by their index modulo the size."""
    modules = [m for layer in model.model.layers for m in (layer.self_attn.k_proj, layer.self_attn.v_proj)]
    heads = [m.weight.detach().unflatten(0, (model.config.num_key_value_heads, -1)) for m in modules]
    tp = split_llama(model, mesh)
    for index, module in enumerate(modules):
        module.weight = nn.Parameter(heads[index][tp.rank :: tp.size].flatten(0, 1).clone())
    return model


@rankdiff.parity(**given(bf16(llama)))
def scale_from_local_heads(model: Any, mesh: Any) -> Any:
    local_heads = model.config.num_attention_heads // split_llama(model, mesh).size
    for layer in model.model.layers:
        layer.self_attn.scaling = (HIDDEN // local_heads) ** -0.5
    return model


@rankdiff.parity(**given(bf16(llama)))
def vocabulary_range_off_by_one(model: Any, mesh: Any) -> Any:
    split_vocabulary(model, split_llama(model, mesh), short_by=1)
    return model


@rankdiff.parity(**given(llama))
def cross_entropy_with_local_maximum(model: Any, mesh: Any) -> Any:
    split_vocabulary(model, split_llama(model, mesh), global_maximum=False)
    return model


@rankdiff.parity(**given(gpt2))
def head_untied_by_sharding(model: Any, mesh: Any) -> Any:
    split_vocabulary(model, split_gpt2(model, mesh), keep_tie=False)
    return model


@rankdiff.parity(**split_batch(llama, mesh={"dp": 2, "tp": 2}))
def gradient_averaged_over_the_world(model: Any, mesh: Any) -> Any:
    """One reduction gets no group, and so mixes the gradients of different shards."""
    split_llama(model, mesh["tp"])
    dp, world = Ranks(mesh["dp"]), Ranks(mesh["dp"])
    world.group, world.size = None, mesh.size()
    for name, parameter in model.named_parameters():
        parameter.register_hook(world.mean if name == "model.layers.0.mlp.up_proj.weight" else dp.mean)
    return model


# Splits of the sequence


def sequence_parallel(model: Any, mesh: Any, reduced: tuple[str, ...]) -> Any:
    """As in Megatron-LM. `reduced` has the endings of the parameters whose gradients are summed."""
    tp = split_llama(model, mesh, sequence=True)

    def gather(_: Any, args: Any, kwargs: Any) -> Any:
        return args, {**kwargs, "hidden_states": tp.all_gather(kwargs["hidden_states"], 1)}

    model.model.layers[0].register_forward_pre_hook(lambda _, args: (tp.split(args[0], 1), *args[1:]))
    for layer in model.model.layers:
        layer.self_attn.register_forward_pre_hook(gather, with_kwargs=True)
        layer.mlp.register_forward_pre_hook(lambda _, args: tp.all_gather(args[0], 1))
    linear(model.lm_head, before=partial(tp.unsplit, dim=1))
    for name, parameter in model.named_parameters():
        if name.endswith(reduced):
            parameter.register_hook(tp.total)
    return model


def context_parallel(model: Any, mesh: Any, offset_positions: bool) -> Any:
    """Each rank has a part of every sequence, and gathers the keys and values."""
    cp = Ranks(mesh)
    whole_loss = model.loss_function

    def attend(_: Any, query: Any, key: Any, value: Any, mask: Any, scaling: float, **__: Any) -> Any:
        key, value = cp.all_gather(key, 2), cp.all_gather(value, 2)
        mask = cp.mine(key.new_ones(key.shape[2], key.shape[2]).tril().bool(), 0)
        output = functional.scaled_dot_product_attention(
            query, key, value, mask, scale=scaling, enable_gqa=True
        )
        return output.transpose(1, 2), None

    def split_inputs(_: Any, args: Any, kwargs: Any) -> Any:
        ids = cp.mine(kwargs["input_ids"], 1)
        start = cp.rank * ids.shape[1] if offset_positions else 0
        positions = start + torch.arange(ids.shape[1], device=ids.device)[None]
        return args, {**kwargs, "input_ids": ids, "position_ids": positions}

    AttentionInterface.register("context_parallel", attend)
    model.config._attn_implementation = "context_parallel"
    model.register_forward_pre_hook(split_inputs, with_kwargs=True)
    model.loss_function = lambda logits, **kwargs: whole_loss(cp.unsplit(logits, 1), **kwargs)
    for parameter in model.parameters():
        parameter.register_hook(cp.total)
    return model


@rankdiff.parity(**given(llama))
def right_sequence_parallel(model: Any, mesh: Any) -> Any:
    return sequence_parallel(model, mesh, ("norm.weight",))


@rankdiff.parity(**given(bf16(llama)))
def norm_gradients_not_reduced(model: Any, mesh: Any) -> Any:
    return sequence_parallel(model, mesh, ("input_layernorm.weight", "model.norm.weight"))


@rankdiff.parity(**given(llama, mesh={"cp": 2}))
def right_context_parallel(model: Any, mesh: Any) -> Any:
    return context_parallel(model, mesh, offset_positions=True)


@rankdiff.parity(**given(llama, mesh={"cp": 2}))
def rotary_positions_not_offset(model: Any, mesh: Any) -> Any:
    return context_parallel(model, mesh, offset_positions=False)


# Expert parallelism


def split_experts(experts: Any, ep: Ranks, inputs: tuple[Step, Step, Step], output: Step) -> None:
    """`inputs` prepares the tokens, their choices of experts, and the weights of those choices."""
    experts.gate_up_proj = ep.shard(experts.gate_up_proj, 0)
    experts.down_proj = ep.shard(experts.down_proj, 0)
    count = len(experts.down_proj)

    def forward(hidden: Any, choices: Any, weights: Any) -> Any:
        hidden, choices, weights = inputs[0](hidden), inputs[1](choices), inputs[2](weights)
        result = torch.zeros_like(hidden)
        for local in range(count):
            token, slot = torch.where(choices == ep.rank * count + local)
            gate, up = functional.linear(hidden[token], experts.gate_up_proj[local]).chunk(2, -1)
            part = functional.linear(experts.act_fn(gate) * up, experts.down_proj[local])
            result = result.index_add(0, token, (part * weights[token, slot, None]).to(result.dtype))
        return output(result)

    experts.forward = forward


def expert_parallel(model: Any, mesh: Any, scale_experts: bool) -> Any:
    """The ranks that split the batch also split the experts."""
    ep = Ranks(mesh)
    gather = partial(ep.all_gather, dim=0)
    inputs = (gather, partial(ep.joined, dim=0), gather)
    for layer in model.model.layers:
        split_experts(layer.mlp.experts, ep, inputs, partial(ep.reduce_scatter, dim=0))
    for name, parameter in model.named_parameters():
        if ".experts." not in name:
            parameter.register_hook(ep.mean)
        elif scale_experts:
            parameter.register_hook(lambda gradient: gradient / ep.size)
    return model


@rankdiff.parity(**split_batch(bf16(mixtral)))
def right_expert_parallel(model: Any, mesh: Any) -> Any:
    return expert_parallel(model, mesh, scale_experts=True)


@rankdiff.parity(**split_batch(bf16(mixtral)))
def expert_gradients_not_scaled(model: Any, mesh: Any) -> Any:
    return expert_parallel(model, mesh, scale_experts=False)


@rankdiff.parity(**given(mixtral, mesh={"ep": 2}))
def routing_gradient_not_reduced(model: Any, mesh: Any) -> Any:
    """Every rank has all tokens. In one layer, the router learns only from the rank's own experts."""
    ep = Ranks(mesh)
    split_experts(model.model.layers[0].mlp.experts, ep, (ep.copy, same, ep.copy), ep.reduce)
    split_experts(model.model.layers[1].mlp.experts, ep, (ep.copy, same, same), ep.reduce)
    return model


# Data parallelism and optimizers


def shard_layers(model: Any, mesh: Any, **options: Any) -> Any:
    for layer in model.model.layers:
        fully_shard(layer, mesh=mesh, **options)
    return fully_shard(model, mesh=mesh, **options)


def globally_clipped_adamw(parameters: Any) -> Any:
    parameters = list(parameters)
    optimizer = torch.optim.AdamW(parameters, lr=1e-3)

    def clip(*_: Any) -> None:
        nn.utils.clip_grad_norm_(parameters, MAX_NORM)

    optimizer.register_step_pre_hook(clip)
    return optimizer


def locally_clipped_sgd(parameters: Any) -> Any:
    parameters = list(parameters)
    optimizer = torch.optim.SGD(parameters, lr=0.1)

    def clip(*_: Any) -> None:
        gradients = [p.grad.to_local() if isinstance(p.grad, DTensor) else p.grad for p in parameters]
        factor = (MAX_NORM / nn.utils.get_total_norm(gradients)).clamp(max=1)
        for gradient in gradients:
            gradient.mul_(factor)

    optimizer.register_step_pre_hook(clip)
    return optimizer


def partitioned_adamw(parameters: Any) -> Any:
    """As ZeRO-1: a parameter's owner updates it. Only the group with weight decay is then broadcast."""
    parameters = list(parameters)
    size = dist.get_world_size()
    optimizer = torch.optim.AdamW(parameters[dist.get_rank() :: size], lr=1e-4)

    def broadcast(*_: Any) -> None:
        for index, parameter in enumerate(parameters):
            if parameter.dim() > 1:
                dist.broadcast(parameter.detach(), index % size)

    optimizer.register_step_post_hook(broadcast)
    return optimizer


@rankdiff.parity(
    **split_batch(
        llama,
        mesh={"replicate": 2, "shard": 2},
        data=("replicate", "shard"),
        batch=padded_tokens,
        loss=token_weighted_loss,
    )
)
def right_hsdp_with_checkpointing_and_padding(model: Any, mesh: Any) -> Any:
    model.gradient_checkpointing_enable({"use_reentrant": False})
    return shard_layers(model, mesh)


@rankdiff.parity(**split_batch(llama))
def right_fsdp_mixed_precision(model: Any, mesh: Any) -> Any:
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    return shard_layers(model, mesh, mp_policy=policy)


@rankdiff.parity(**split_batch(llama, optimizer=globally_clipped_adamw, steps=3))
def right_adamw_with_global_clipping(model: Any, mesh: Any) -> Any:
    return shard_layers(model, mesh)


@rankdiff.parity(**split_batch(llama, optimizer=locally_clipped_sgd))
def clipped_by_local_norm(model: Any, mesh: Any) -> Any:
    return shard_layers(model, mesh)


@rankdiff.parity(**split_batch(llama, optimizer=partitioned_adamw))
def norms_not_broadcast_after_step(model: Any, mesh: Any) -> Any:
    return nn.parallel.DistributedDataParallel(model)


@rankdiff.parity(**split_batch(bf16(llama)))
def initialised_again_after_sharding(model: Any, mesh: Any) -> Any:
    shard_layers(model, mesh)
    nn.init.normal_(model.model.layers[1].self_attn.o_proj.weight.detach().to_local(), std=0.02)
    return model


@rankdiff.parity(**split_batch(bf16(gpt2), batch=padded_tokens))
def mean_of_unequal_token_counts(model: Any, mesh: Any) -> Any:
    return nn.parallel.DistributedDataParallel(model)
