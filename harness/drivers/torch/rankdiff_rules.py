"""Which operators DTensor has a sharding rule for."""

from __future__ import annotations

import functools
import importlib


@functools.cache
def sharding_rules() -> list[str]:
    """The aten overloads that DTensor has a rule for. Its tables are private, so a build may lack them."""
    try:
        dispatcher = importlib.import_module("torch.distributed.tensor").DTensor._op_dispatcher
        propagator = dispatcher.sharding_propagator
        tables = [dispatcher._custom_op_handlers, propagator.op_to_rules, propagator.op_strategy_funcs]
        tables.append(getattr(propagator, "op_single_dim_strategy_funcs", {}))  # older releases lack it
        names = {str(overload) for table in tables for overload in table}
    except Exception:
        return []
    return sorted(name for name in names if name.startswith("aten."))
