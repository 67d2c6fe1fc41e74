"""Makes to_local ignore the placements that the caller states for its gradient."""

from torch.distributed.tensor import DTensor

stock = DTensor.to_local


def to_local(self, *, grad_placements=None):
    return stock(self)


DTensor.to_local = to_local
