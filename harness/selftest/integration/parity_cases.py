"""Parity cases on a small model. A name that starts with `wrong` has one mistake; the others have none."""

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import rankdiff


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(16)
        self.up = nn.Linear(16, 32)
        self.drop = nn.Dropout(0.5)
        self.down = nn.Linear(32, 16)
        nn.init.zeros_(self.down.bias)

    def forward(self, x):
        return x + self.down(self.drop(self.up(self.norm(x)).tanh()))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(24, 16)
        self.embed.weight.data = torch.from_numpy(np.random.default_rng().normal(0, 0.3, (24, 16))).float()
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Linear(16, 24, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.blocks(self.embed(tokens)))


def mean_loss(model, batch):
    return nn.functional.cross_entropy(model(batch["tokens"]).flatten(0, 1), batch["labels"].flatten())


def parity(mesh, **given):
    def batch():
        return {"tokens": torch.randint(24, (4, 6)), "labels": torch.randint(24, (4, 6))}

    data = "dp" if "dp" in mesh else None
    return rankdiff.parity(
        **{"model": Model, "batch": batch, "loss": mean_loss, **given}, mesh=mesh, data=data
    )


class Reduce(torch.autograd.Function):
    @staticmethod
    def forward(context, x, forward, backward):
        context.backward_too = backward
        x = x.clone()
        if forward:
            dist.all_reduce(x)
        return x

    @staticmethod
    def backward(context, gradient):
        return Reduce.apply(gradient, context.backward_too, False), None, None


class Row(nn.Module):
    def __init__(self, whole, mine, reduces, adds_first):
        super().__init__()
        self.inner = nn.Linear(16, 16, bias=False)
        self.inner.weight, self.bias = nn.Parameter(whole.weight[:, mine].clone()), whole.bias
        self.reduces, self.adds_first = reduces, adds_first

    def forward(self, x):
        if self.adds_first:
            return Reduce.apply(self.inner(x) + self.bias, True, False)
        total = Reduce.apply(self.inner(x), self.reduces, False)
        return total + (self.bias if self.reduces else self.bias / 2)


def by_hand(model, reduces=True, adds_first=False, reduces_backward=True):
    """Megatron's split of the second block, with every other column, which no placement describes."""
    block, mine = model.blocks[1], slice(dist.get_rank(), None, 2)
    block.up.weight, block.up.bias = (nn.Parameter(p[mine].clone()) for p in block.up.parameters())
    block.up.register_forward_pre_hook(lambda _, x: Reduce.apply(x[0], False, reduces_backward))
    block.down = Row(block.down, mine, reduces, adds_first)
    return model


def with_tp_and_fsdp(model, mesh):
    for index, block in enumerate(model.blocks):
        parallelize_module(block, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
        model.blocks[index] = fully_shard(checkpoint_wrapper(block), mesh=mesh["dp"])
    return fully_shard(model, mesh=mesh["dp"])


@parity({"dp": 2, "tp": 2}, model=lambda: Model().bfloat16())
def tp_and_fsdp(model, mesh):
    return with_tp_and_fsdp(model, mesh)


@parity({"dp": 2}, steps=2, optimizer=torch.optim.AdamW)
def ddp_with_adam(model, mesh):
    return DistributedDataParallel(model)


@parity({"dp": 2})
def fsdp1(model, mesh):
    return FullyShardedDataParallel(model, use_orig_params=True, device_id=torch.device("cpu"))


@parity({"dp": 2})
def mixed_precision(model, mesh):
    return fully_shard(model, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16))


@parity({"tp": 2})
def split_by_hand(model, mesh):
    return by_hand(model)


@parity({"tp": 2})
def wrong_no_reduction(model, mesh):
    return by_hand(model, reduces=False)


@parity({"tp": 2})
def wrong_bias(model, mesh):
    return by_hand(model, adds_first=True)


@parity({"tp": 2})
def wrong_backward(model, mesh):
    return by_hand(model, reduces_backward=False)


@parity({"dp": 2})
def wrong_between_layers(model, mesh):
    block = model.blocks[1]
    block.forward = lambda x: x + block.down(block.drop(block.up(block.norm(x)).tanh() * 1.001))
    return DistributedDataParallel(model)


@parity({"dp": 2})
def wrong_sum(model, mesh):
    for parameter in model.parameters():
        parameter.register_post_accumulate_grad_hook(lambda p: dist.all_reduce(p.grad))
    return model


@parity({"dp": 2})
def wrong_untied(model, mesh):
    model.head.weight = nn.Parameter(model.embed.weight.clone())
    return DistributedDataParallel(model)


@parity({"tp": 2})
def wrong_replicas(model, mesh):
    if dist.get_rank() == 1:
        model.blocks[0].norm.bias.register_hook(lambda gradient: gradient.nextafter(2 * gradient))
    return model


@parity({"dp": 2}, model=lambda: Model().bfloat16())
def wrong_slightly(model, mesh):
    model.blocks[0].up.register_forward_hook(lambda _, __, output: output * 1.002)
    return DistributedDataParallel(model)


@parity({"dp": 2}, batch=lambda: np.arange(24).reshape(4, 6), loss=lambda m, x: m(torch.tensor(x)).mean())
def cannot_be_split(model, mesh):
    return model


def normalised():
    model = Model()
    model.blocks[0].norm = nn.BatchNorm1d(6)
    return model


@parity({"dp": 2}, model=normalised, loss=lambda model, batch: mean_loss(model.train(), batch))
def batch_norm(model, mesh):
    return DistributedDataParallel(model)


def noisy():
    model = Model()
    model.blocks[1].up.register_forward_hook(lambda _, __, output: output + torch.randn_like(output))
    return model


@parity({"dp": 2}, model=noisy)
def draws_numbers(model, mesh):
    return DistributedDataParallel(model)
