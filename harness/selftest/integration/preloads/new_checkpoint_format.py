"""Makes torch 2.14 store its checkpoints negated. It reads its own back, and an older build's wrongly."""

import torch
import torch.distributed.checkpoint as dcp

stock_save, stock_load = dcp.save, dcp.load


def save(state, **options):
    return stock_save({name: -tensor for name, tensor in state.items()}, **options)


def load(state, **options):
    stock_load(state, **options)
    for tensor in state.values():
        tensor.neg_()


if torch.__version__.startswith("2.14"):
    dcp.save, dcp.load = save, load
