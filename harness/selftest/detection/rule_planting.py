"""Plants faults in one DTensor operator: in its sharding rule, its dispatch or its cache key.

The `Call` that such a fault sees has the arguments of the operator's schema, by name.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor._dtensor_spec import DTensorSpec
from torch.distributed.tensor._op_schema import OpSchema, OutputSharding
from torch.distributed.tensor._sharding_prop import LocalLRUCache

from planting import Call, Effect, Fault, skip

aten = torch.ops.aten
DISPATCHER = DTensor._op_dispatcher
PROPAGATOR = DISPATCHER.sharding_propagator
WHERE = "operator"

Condition = Callable[[Call], object]


def signature(operator: Any) -> inspect.Signature:
    return inspect.Signature(
        [
            inspect.Parameter(
                argument.name,
                inspect.Parameter.KEYWORD_ONLY
                if argument.kwarg_only
                else inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=argument.default_value if argument.has_default_value() else inspect.Parameter.empty,
            )
            for argument in operator._schema.arguments
        ]
    )


def operator_call(operator: Any, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Call:
    function.__signature__ = signature(operator)
    function.__name__ = str(operator)
    return Call(function, tuple(args), kwargs)


class OperatorFault(Fault):
    """A fault whose target is an ATen operator and the name of one of its overloads."""

    @property
    def operator(self) -> Any:
        return getattr(*self.target)


class RuleFault(OperatorFault):
    """The call takes specs for tensors, and returns an `OutputSharding`.

    The result is cached, so the condition should read only arguments that are in the cache key.
    """

    def plant(self) -> None:
        operator = self.operator
        stock = PROPAGATOR.propagate_op_sharding_non_cached

        def faulty(schema: Any) -> Any:
            if schema.op is not operator:
                return stock(schema)

            def propagate(*args: Any, **kwargs: Any) -> Any:
                return stock(OpSchema(operator, args, kwargs, schema_info=schema.schema_info))

            call = operator_call(operator, propagate, schema.args_schema, schema.kwargs_schema)
            return self.effect(call) if self.when(call) else stock(schema)

        PROPAGATOR.propagate_op_sharding_non_cached = faulty
        PROPAGATOR.propagate_op_sharding = LocalLRUCache(faulty)  # the old cache holds the stock method
        torch._C._clear_DTensor_sharding_propagator_cache()


class DispatchFault(OperatorFault):
    """The call takes and returns DTensors. It is made below autograd and ahead of every cache."""

    def plant(self) -> None:
        handlers = DISPATCHER._custom_op_handlers
        stock = handlers.get(self.operator)

        def faulty(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            def dispatch(*args: Any, **kwargs: Any) -> Any:
                if stock is not None:
                    return stock(operator, args, kwargs)
                # The C++ dispatcher takes its usual path only for an operator without a handler.
                handler = handlers.pop(operator)
                try:
                    return operator(*args, **kwargs)
                finally:
                    handlers[operator] = handler

            call = operator_call(operator, dispatch, args, kwargs)
            return self.effect(call) if self.when(call) else dispatch(*args, **kwargs)

        handlers[self.operator] = torch._disable_dynamo(faulty)


class KeyFault(OperatorFault):
    """The first argument that is not a tensor is left out of the key of the sharding caches."""

    def plant(self) -> None:
        for table in (PROPAGATOR.op_to_schema_info, PROPAGATOR.op_to_schema_info_for_single_dim_strategy):
            if info := table.get(self.operator):
                table[self.operator] = dataclasses.replace(info, static_argnum=info.static_argnum + 1)
        torch._C._clear_DTensor_sharding_propagator_cache()


def target(operator: Any) -> tuple[Any, str]:
    return operator.overloadpacket, operator._overloadname


def in_rule(name: str, dimension: str, operator: Any, when: Condition, effect: Effect) -> Fault:
    return RuleFault(name, dimension, target(operator), when, effect, WHERE)


def in_dispatch(name: str, dimension: str, operator: Any, when: Condition, effect: Effect) -> Fault:
    return DispatchFault(name, dimension, target(operator), when, effect, WHERE)


def in_cache_key(name: str, operator: Any) -> Fault:
    return KeyFault(name, "sequence", target(operator), lambda call: True, skip, WHERE)


# Conditions. Each takes a DTensor or its spec; a plain tensor or a number has no placements.


def placements(tensor: Any) -> tuple[Any, ...]:
    return tuple(getattr(tensor, "placements", ()))


def shard_dims(tensor: Any) -> list[int]:
    """The tensor dimension of each plain `Shard`, in the order of the mesh."""
    return [placement.dim for placement in placements(tensor) if type(placement) is Shard]


def is_sharded(tensor: Any, dim: int) -> bool:
    return any(sharded in (dim, dim + tensor.ndim) for sharded in shard_dims(tensor))


def is_replicated(tensor: Any) -> bool:
    return all(placement.is_replicate() for placement in placements(tensor))


def is_partial(tensor: Any, reduce_op: str = "sum") -> bool:
    return any(placement.is_partial(reduce_op) for placement in placements(tensor))


def has_no_partial(tensor: Any) -> bool:
    return not any(placement.is_partial() for placement in placements(tensor))


def shard_count(tensor: Any, dim: int) -> int:
    count = 1
    for mesh_dim, placement in enumerate(placements(tensor)):
        if type(placement) is Shard and placement.dim in (dim, dim + tensor.ndim):
            count *= tensor.device_mesh.size(mesh_dim)
    return count


def longest_shard(tensor: Any, dim: int) -> int:
    return int(-(-tensor.shape[dim] // shard_count(tensor, dim)))


def is_uneven(tensor: Any, dim: int) -> bool:
    return is_sharded(tensor, dim) and bool(tensor.shape[dim] % shard_count(tensor, dim))


# Effects.


def instead(**arguments: Any) -> Effect:
    return lambda call: call.run(**arguments)


def placed(spec: Any, new: Sequence[Any]) -> Any:
    return DTensorSpec(spec.mesh, tuple(new), spec.tensor_meta)


def relabel(tensor: Any, new: Sequence[Any]) -> Any:
    """The same local tensor under other placements."""
    return DTensor(tensor._local_tensor, placed(tensor._spec, new), requires_grad=False)


def unreduced(old: Sequence[Any]) -> list[Any]:
    """Forgets the pending reductions."""
    return [Replicate() if placement.is_partial() else placement for placement in old]


def on_each_term(call: Call) -> Any:
    old = call.self.placements
    return relabel(call.run(self=relabel(call.self, unreduced(old))), old)


def pending(tensor: Any, reduce_op: str) -> list[Any]:
    """Turns every shard into a pending reduction."""
    return [Partial(reduce_op) if p.is_shard() else p for p in tensor.placements]


def runs_locally(output: Callable[[Call], Sequence[Any]] = lambda call: call.first.placements) -> Effect:
    """A rule that takes the inputs as they are, and gives every output the same placements."""

    def effect(call: Call) -> Any:
        specs = call.run().output_spec
        if isinstance(specs, DTensorSpec):
            return OutputSharding(placed(specs, output(call)))
        return OutputSharding(tuple(placed(spec, output(call)) for spec in specs))

    return effect


def mislabels(change: Callable[[Sequence[Any]], Sequence[Any]], index: int = 0) -> Effect:
    """A rule that is right but for the placements of one output."""

    def effect(call: Call) -> Any:
        sharding = call.run()
        specs = sharding.output_spec
        if isinstance(specs, DTensorSpec):
            specs = placed(specs, change(specs.placements))
        elif specs[index] is not None:
            wrong = placed(specs[index], change(specs[index].placements))
            specs = (*specs[:index], wrong, *specs[index + 1 :])
        return dataclasses.replace(sharding, output_spec=specs)

    return effect
