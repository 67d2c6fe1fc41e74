"""Puts markup, quotes, control characters and bytes that are not UTF-8 wherever a build can put text."""

import os

import torch
import torch.distributed as dist

TEXT = (
    "</script><img src=x onerror=alert(1)> \"'`]]>&amp;<!-- | [a](http://a.test) **b** @c"
    " \0\x1b[31m\x0b\ufffe\u202e %0A\r\n::error::obeyed\n##[error]obeyed\n```\n# heading"
)
stock = dist.all_reduce


def all_reduce(tensor, **options):
    if tensor.dtype == torch.int32:
        raise RuntimeError(TEXT + "\udcff")
    if tensor.dtype == torch.int16:
        os.write(2, TEXT.encode() + b"\xff\xc0\xaf\xed\xa0\x80\n")
        os.abort()
    stock(tensor, **options)


dist.all_reduce = all_reduce
torch.__version__ = type(torch.__version__)(f"{torch.__version__}+{TEXT}")
