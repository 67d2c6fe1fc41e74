"""Makes FSDP1 strip its prefix from named_parameters only, as it did for a while between 1.11 and 1.12."""

from torch.distributed.fsdp import FullyShardedDataParallel

del FullyShardedDataParallel.named_buffers
