"""Gradients keep their values and their global strides, but their shards lie by column."""

import torch
from torch.distributed.tensor import DTensor

stock = torch.autograd.grad


def turned(gradient):
    if not isinstance(gradient, DTensor):
        return gradient
    return DTensor(gradient._local_tensor.t().contiguous().t(), gradient._spec, requires_grad=False)


torch.autograd.grad = lambda *arguments, **options: tuple(map(turned, stock(*arguments, **options)))
