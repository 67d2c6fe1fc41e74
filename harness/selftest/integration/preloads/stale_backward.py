"""A library's own Redistribute.backward, written against what torch 2.12 keeps on `ctx`."""

from torch.distributed.tensor import _redistribute


def backward(ctx, gradient):
    carried_as = ctx.backward_dtype or ctx.original_dtype
    wanted = ctx.current_spec
    moved = _redistribute.NestedRedistribute.apply(
        gradient, wanted, ctx.async_op, carried_as, ctx.original_dtype
    )
    return (moved,) + (None,) * (len(ctx.needs_input_grad) - 1)


def apply():
    _redistribute.Redistribute.backward = staticmethod(backward)
