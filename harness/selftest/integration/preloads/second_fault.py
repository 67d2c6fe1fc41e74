"""Adds a fault of another kind to all_reduce and redistribute, whatever else they get wrong."""

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

stock_all_reduce, stock_redistribute = dist.all_reduce, DTensor.redistribute


def plant(damage):
    def all_reduce(tensor, **options):
        stock_all_reduce(tensor, **options)
        damage(tensor, tensor)

    def redistribute(self, *arguments, **options):
        output = stock_redistribute(self, *arguments, **options)
        damage(self._local_tensor.data, output._local_tensor.data)
        return output

    dist.all_reduce, DTensor.redistribute = all_reduce, redistribute


def fill(tensor, count, start):
    tensor.as_strided((count,), (1,), start).view(torch.uint8).fill_(0x33)


def values():
    plant(lambda given, result: fill(result, min(result.numel(), 1), result.storage_offset()))


def garbage():
    plant(lambda given, result: result.fill_(12345))


def memory():
    plant(lambda given, result: fill(given, 1, given.storage_offset() - 1))
