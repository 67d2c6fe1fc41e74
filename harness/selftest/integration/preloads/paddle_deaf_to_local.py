"""Paddle before pull request 71232: a local view's gradient gets the placements of the forward's input."""

from paddle.distributed.auto_parallel import api

stock = api.dtensor_to_local
api.dtensor_to_local = lambda tensor, mesh, placements: stock(tensor, mesh, tensor.placements)
