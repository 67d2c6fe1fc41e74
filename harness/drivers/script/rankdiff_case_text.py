"""The lines of a script that give a rank its inputs and check its results."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any

# As harness/drivers/python/script.cpp writes them.
Record = Mapping[str, Any]

LIST = "RANKDIFF_LIST"


def element_text(element: Any) -> str:
    """A text stands for a number that JSON lacks, and a pair for a complex number."""
    if isinstance(element, list):
        return f"complex({element_text(element[0])}, {element_text(element[1])})"
    return {"nan": "math.nan", "inf": "math.inf", "-inf": "-math.inf"}.get(element, repr(element))


def list_text(elements: Sequence[Any], period: int) -> str:
    """A flat list, in which each long stretch of repeating values is written once."""
    items = list(map(element_text, elements))
    parts: list[str] = []
    start = 0
    while start < len(items):
        end = min(start + period, len(items))
        while end < len(items) and items[end] == items[end - period]:
            end += 1
        repeats = (end - start) // period
        if repeats < 3:
            parts.append(items[start])
        else:
            parts.append(f"*[{', '.join(items[start : start + period])}] * {repeats}")
        start += 1 if repeats < 3 else repeats * period
    return f"[{', '.join(parts)}]"


def short_elements(tensor: Record) -> list[Any]:
    """An f32 needs fewer digits than the double that it equals."""

    def shortest(number: Any) -> Any:
        if tensor["dtype"] != "float32" or not isinstance(number, float) or len(tensor["elements"]) > 4096:
            return number
        tries = (float(f"{number:.{digits}g}") for digits in range(1, 18))
        return next(
            x
            for x in tries
            if (abs(x) < 3.4e38 and struct.pack("f", x) == struct.pack("f", number)) or x == number
        )

    return list(map(shortest, tensor["elements"]))


def by_rank(texts: Mapping[int, str], world: int) -> str:
    """One expression for what each rank has."""
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return f"[{', '.join(texts.get(rank, 'None') for rank in range(world))}][rank]"


class CaseText:
    def __init__(self, request: Record, parts: Any) -> None:
        self.request, self.world = request, request["case"]["world"]
        self.tensor_text = parts
        self.lists: list[str] = []

    def list_of(self, elements: Sequence[Any]) -> str:
        """A name that stands for the list. A syntax tree of its elements would take minutes to rewrite."""
        text = list_text(elements, self.request["period"])
        if text not in self.lists:
            self.lists.append(text)
        return (
            f"({LIST}{self.lists.index(text)}, math)"
            if "math." in text
            else f"{LIST}{self.lists.index(text)}"
        )

    def with_lists(self, script: str) -> str:
        pattern = rf"\({LIST}(\d+), math\)|{LIST}(\d+)"
        return re.sub(pattern, lambda mark: self.lists[int(mark[1] or mark[2])], script)

    def input(self, name: str) -> str:
        """The value of the parameter `name`: a buffer, or a list of them."""
        texts = {}
        for rank, buffers in enumerate(self.request["buffers"]):
            own = {b["name"]: b for b in buffers if b["name"].partition("[")[0] == name}
            tensors = [self.tensor_text(buffer, self) for buffer in own.values()]
            if buffers or not any(self.request["buffers"]):
                texts[rank] = tensors[0] if name in own else f"[{', '.join(tensors)}]"
        return by_rank(texts, self.world)

    def buffers_text(self, only_unwritable: bool) -> str:
        names = [
            [buffer["name"] for buffer in buffers if not (only_unwritable and buffer["writable"])]
            for buffers in self.request["buffers"]
        ]
        everyone = {f"[{', '.join(own)}]" for own in names if own}
        if len(everyone) == 1 and all(names):
            return everyone.pop()
        choices = [f"[{', '.join(own)}] if rank == {rank}" for rank, own in enumerate(names) if own]
        return f"({' else '.join([*choices, '[]'])})"

    def comparison(self, label: str, actual: str, legal: Mapping[int, Record]) -> str:
        """`legal` has, for each rank, the type, the shape, and the lists from which an element may come."""
        first = next(iter(legal.values()))
        is_plain = first["signed_zero"] and all(len(one["lists"]) == 1 for one in legal.values())
        texts = {}
        for rank, one in legal.items():
            form, lists = f"{one['dtype']!r}, {one['shape']}", ", ".join(map(self.list_of, one["lists"]))
            texts[rank] = f"({form}, {lists})" if is_plain else f"(({form}), {lists})"
        if is_plain:
            return f"expect({label!r}, {actual}, {by_rank(texts, self.world)})"
        options = "" if first["signed_zero"] else ", signed_zero=False"
        return f"expect_any({label!r}, {actual}, *{by_rank(texts, self.world)}{options})"

    def on_ranks(self, ranks: Sequence[int], line: str) -> str:
        taking_part = [rank for rank, buffers in enumerate(self.request["buffers"]) if buffers]
        everyone = set(ranks) >= set(taking_part or range(self.world))
        return line if everyone else f"if rank in {sorted(ranks)}: {line}"

    def check(self, check: Record) -> list[str]:
        name, kind = check["name"], check["kind"]
        ranks = {int(rank): value for rank, value in check.get("ranks", {}).items()}
        if kind == "twin" and check["of_calls"]:
            allowed = f"{check['bound']}, {check['least_scale']}"
            return [f"expect_same_calls({name}, twin(whole, numbers), {allowed})"]
        if kind == "twin":
            return [f"expect_twin({name}, twin(numbers), {check['bound']}, {check['zero_is_none']})"]
        if kind == "fact":
            return [self.on_ranks(list(ranks), f"expect({name!r}, {name}, {by_rank(ranks, self.world)})")]
        if kind == "local":
            return [self.on_ranks(list(ranks), self.comparison(name, f"contents({name})", ranks))]
        if kind == "agreement":
            other = by_rank({rank: str(value) for rank, value in ranks.items()}, self.world)
            held = f"from_ranks(store, {name!r}, rank, contents({name}), [{other}])"
            return [
                self.on_ranks(
                    list(ranks), f"expect('{name}, against its replica,', contents({name}), *{held})"
                )
            ]
        if kind == "labels":
            held = f"placements_of({name})"
            wanted = [repr(text) if text else f"{held}[{i}]" for i, text in enumerate(check["placements"])]
            expected = f"({check['shape']}, [{', '.join(wanted)}])"
            return [f"expect('the layout of {name}', (list({name}.shape), {held}), {expected})"]
        held = f"from_ranks(store, 'terms of {name}', rank, contents({name}), {check['mesh_ranks']})"
        placements = repr(check["placements"]) if check["placements"] else f"','.join(placements_of({name}))"
        own = (
            "rank"
            if check["mesh_ranks"] == sorted(check["mesh_ranks"])
            else f"{check['mesh_ranks']}.index(rank)"
        )
        whole = f"logical_value({held}, {check['value']['shape']}, {placements}, {check['mesh']}, {own})"
        return [self.comparison(f"the logical value of {name}", whole, {0: check["value"]})]


def torch_tensor(buffer: Record, text: CaseText) -> str:
    elements, shape = short_elements(buffer), buffer["shape"]
    options = "" if buffer["dtype"] == "float32" else f", dtype=torch.{buffer['dtype']}"
    options += ", device=device" if text.request["case"]["device"] != "cpu" else ""
    if not elements:
        value = f"torch.empty({shape}{options})"
    elif len(elements) > 1 and len(set(map(repr, elements))) == 1:
        value = f"torch.full({shape}, {element_text(elements[0])}{options})"
    elif len(elements) <= 64:
        value = f"torch.tensor({nested_text(list(map(element_text, elements)), shape)}{options})"
    else:
        value = f"torch.tensor({text.list_of(elements)}{options}).reshape({shape}).clone()"
    if buffer["is_plain"] and not text.request["watches_memory"]:
        return value
    return f"strided({value}, {buffer['strides']}, {buffer['offset']})"


def paddle_tensor(buffer: Record, text: CaseText) -> str:
    """Paddle makes a narrow type by a cast, which is under test, so such a tensor is given as bytes."""
    if (
        buffer["is_plain"]
        and buffer["dtype"] in ("float64", "float32", "int64", "int32")
        and 0 < math.prod(buffer["shape"]) <= 64
    ):
        values = nested_text(list(map(element_text, short_elements(buffer))), buffer["shape"])
        return f"paddle.to_tensor({values}, {buffer['dtype']!r})"
    storage = f"bytes_as_tensor(bytes.fromhex({buffer['storage']!r}))"
    return (
        f"view_of({storage}, {buffer['dtype']!r}, {buffer['shape']}, {buffer['strides']}, {buffer['offset']})"
    )


def nested_text(items: Sequence[str], shape: Sequence[int]) -> str:
    if not shape:
        return items[0]
    step = len(items) // shape[0]
    return f"[{', '.join(nested_text(items[i * step : (i + 1) * step], shape[1:]) for i in range(shape[0]))}]"
