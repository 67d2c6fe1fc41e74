"""Follows objects into lists, tuples and dictionaries, and out of them again."""

from __future__ import annotations

from collections.abc import Sequence

from rankdiff_values import UNKNOWN, Items, Known, Object, Torch, Value, one_of

METHODS = {"copy", "get", "items", "keys", "pop", "values"}
KEEP_THE_ELEMENTS = {"frozenset", "iter", "list", "reversed", "set", "sorted", "tuple"}


def kept(value: Value) -> Value:
    """Other code may put other things in its place, so nothing but its class or a base of it is believed."""
    if isinstance(value, Torch) and value.steps[-1:] == (Torch.INSTANCE,):
        return Torch(value.module, value.steps, exact=False)
    return value if isinstance(value, (Object, Items)) else UNKNOWN


def collection(each: Value, keys: Value | None = None) -> Items | None:
    """Any number of these. A dictionary has `keys` too."""
    found = Items((kept(each),), keys=keys and kept(keys))
    return found if found.values[0] is not UNKNOWN or found.keys not in (None, UNKNOWN) else None


def row(parts: Sequence[Value]) -> Items | None:
    values = tuple(map(kept, parts))
    return Items(values, by_position=True) if any(each is not UNKNOWN for each in values) else None


def element_of(container: Value) -> Value:
    """What a loop over it gives."""
    return (container.keys or one_of(container.values)) if isinstance(container, Items) else UNKNOWN


def item_of(container: Items, index: Value, is_slice: bool) -> Value:
    if is_slice:
        return collection(one_of(container.values)) or UNKNOWN
    count = len(container.values)
    if container.by_position and isinstance(index, Known) and index.value in range(-count, count):
        return container.values[int(index.value)]
    return one_of(container.values)


def method_result(container: Items, name: str) -> Value:
    each = one_of(container.values)
    if name in ("copy", "get", "pop"):
        return container if name == "copy" else each
    given = {"keys": container.keys, "values": each, "items": row([container.keys or UNKNOWN, each])}[name]
    return collection(given or UNKNOWN) or UNKNOWN


def builtin_result(name: str, arguments: Sequence[Value]) -> Value:
    """Of a call with a container among its arguments."""
    elements = [element_of(each) for each in arguments]
    if name == "next":
        return elements[0]
    if name in ("enumerate", "zip"):
        return (
            collection(row([UNKNOWN, elements[0]] if name == "enumerate" else elements) or UNKNOWN) or UNKNOWN
        )
    return (collection(elements[0]) if name in KEEP_THE_ELEMENTS else None) or UNKNOWN
