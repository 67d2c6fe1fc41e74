"""Makes a cast from f64 to a narrow type round once, as torch 2.16.0 does."""

import torch

stock = torch.Tensor.to


def rounded_to_odd(wide):
    """In f32, with the last bit set if any was lost. A second rounding to fewer bits is then correct."""
    near = stock(wide, torch.float32)
    back = stock(near, torch.float64)
    towards_zero = near.view(torch.int32) - stock(back.abs() > wide.abs(), torch.int32)
    return (towards_zero | stock((back != wide) & ~wide.isnan(), torch.int32)).view(torch.float32)


def to(self, *arguments, **options):
    target = arguments[0] if arguments else None
    narrows = isinstance(target, torch.dtype) and target.is_floating_point and target.itemsize < 4
    source = rounded_to_odd(self) if narrows and self.dtype == torch.float64 else self
    return stock(source, *arguments, **options)


torch.Tensor.to = to
