"""Trains a model, whole or parallelised, and keeps every tensor on the way under "/STEP/KIND/NAME"."""

from __future__ import annotations

import collections
import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

from rankdiff import Training
from rankdiff_layers import WholeNames

WHOLE_MODEL = "the model"
LEARNING_RATE = 0.1


def tensors_in(value: Any, path: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield path, value
    elif isinstance(value, (Mapping, list, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors_in(item, f"{path}[{key!r}]")


def copy_of(tensor: Any) -> torch.Tensor:
    """Without any communication, so a DTensor keeps its placements."""
    local = getattr(tensor, "_local_tensor", tensor).detach().to_dense().to("cpu", copy=True).contiguous()
    if not hasattr(tensor, "placements"):
        return torch.view_as_real(local) if local.is_complex() else local
    copy: torch.Tensor = torch.distributed.tensor.DTensor(local, tensor._spec, requires_grad=False)
    return copy


class Recording:
    def __init__(self, names: WholeNames, model: nn.Module, is_whole: bool) -> None:
        self.names, self.model, self.is_whole = names, model, is_whole
        self.parameters = names.parameters_in(model)
        self.tensors: dict[str, torch.Tensor] = {}
        # For each output: the outputs and the parameters from which it was computed directly.
        self.sources: dict[str, list[str]] = {}
        self.step = 1
        self._calls: collections.Counter[str] | None = None  # set during a forward pass
        self._outputs: dict[tuple[Any, int], str] = {}  # by their place in the graph of autograd
        self._outside_graph: list[str] = []
        for layer, name in names.layers_in(model).items():
            layer.register_forward_hook(functools.partial(self._after_layer, name or WHOLE_MODEL))
            if name:
                layer.register_forward_pre_hook(functools.partial(self._before_layer, name), prepend=True)
        for name, parameter in self.parameters.items():
            # A gradient takes its place among the tensors when it arrives, and its final value later.
            if is_whole and parameter.requires_grad:
                parameter.register_hook(functools.partial(self.keep, "gradient", name))

    def keep(self, kind: str, name: str, tensor: torch.Tensor | None) -> None:
        if tensor is not None:
            self.tensors[f"/{self.step}/{kind}/{name}"] = copy_of(tensor)

    def _keep_activation(self, name: str, tensor: torch.Tensor, inner: list[str]) -> None:
        self.keep("output", name, tensor)
        self.trace("output", name, tensor, inner)
        if tensor.grad_fn is not None:
            tensor.register_hook(functools.partial(self.keep, "output gradient", name))

    def _call_of(self, layer: str) -> str | None:
        """What tells a later call of the layer from the first. None for a recomputation, or if compiled."""
        if torch.compiler.is_compiling() or self._calls is None:
            return None
        return f" (call {self._calls[layer] + 1})" if self._calls[layer] else ""

    def _before_layer(self, layer: str, _module: nn.Module, inputs: tuple[Any, ...]) -> None:
        """An input that is no layer's output shows what the code between the layers did, as in attention."""
        call = self._call_of(layer)
        if call is None or not inputs or getattr(inputs[0], "grad_fn", None) is None:
            return
        if (inputs[0].grad_fn, inputs[0].output_nr) not in self._outputs:
            parent, _, child = layer.rpartition(".")
            self._keep_activation(f"{parent or WHOLE_MODEL}, before {child}{call}", inputs[0], [])

    def _after_layer(self, layer: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        call = self._call_of(layer)
        if call is None or self._calls is None:
            return
        self._calls[layer] += 1
        outputs = list(tensors_in(output))
        inner = [name for name in self._outside_graph if name.startswith(f"{layer}.") or layer == WHOLE_MODEL]
        self._outside_graph = [name for name in self._outside_graph if name not in inner]
        for path, tensor in outputs:
            self._keep_activation(layer + (path if len(outputs) > 1 else "") + call, tensor, inner)

    def trace(self, kind: str, name: str, tensor: torch.Tensor, inner: list[str]) -> None:
        """An output that autograd does not see counts as a source of the layer round it: `inner`."""
        if not self.is_whole:
            return
        sources = self.sources[f"/{self.step}/{kind}/{name}"] = [f"output/{other}" for other in inner]
        if tensor.grad_fn is None:
            self._outside_graph.append(name)
            return
        edges, seen = [(tensor.grad_fn, tensor.output_nr)], set()
        while edges:
            node, _ = edge = edges.pop()
            if edge in self._outputs:
                sources.append(f"output/{self._outputs[edge]}")
            elif hasattr(node, "variable"):
                sources += [f"initial/{other}" for other, p in self.parameters.items() if p is node.variable]
            elif node is not None and node not in seen:
                seen.add(node)
                edges += node.next_functions
        self._outputs[tensor.grad_fn, tensor.output_nr] = name

    @contextlib.contextmanager
    def _readable(self, with_gradients: bool) -> Iterator[tuple[dict[str, nn.Parameter], bool]]:
        """The parameters, and whether they have their gradients. Only FSDP1 itself can unflatten its own."""
        flat: Any = next((m for m in self.model.modules() if hasattr(m, "summon_full_params")), None)
        if flat is None:
            yield self.parameters, with_gradients
            return
        with_gradients = with_gradients and flat._use_orig_params
        with flat.summon_full_params(self.model, writeback=False, with_grads=with_gradients):
            yield self.names.parameters_in(self.model), with_gradients

    def _keep_parameters(self, kind: str) -> None:
        with self._readable(kind == "parameter") as (parameters, has_gradients):
            for name, parameter in parameters.items():
                if has_gradients:
                    gradient = parameter.grad
                    self.keep("gradient", name, torch.zeros_like(parameter) if gradient is None else gradient)
            for name, parameter in parameters.items():
                self.keep(kind, name, parameter)

    def train(self, training: Training, batches: list[Any]) -> None:
        """Gradients are read after the update, since a hook of the optimizer may be what reduces them."""
        parameters = list(self.model.parameters())
        if training.optimizer is None:
            optimizer = torch.optim.SGD(parameters, LEARNING_RATE, foreach=False)
        else:
            optimizer = training.optimizer(parameters)
        self._keep_parameters("initial")
        for self.step, batch in enumerate(batches, 1):
            optimizer.zero_grad()
            self._calls = collections.Counter()
            loss = training.loss(self.model, batch)
            self._calls = None
            if not (isinstance(loss, torch.Tensor) and loss.numel() == 1 and loss.requires_grad):
                raise TypeError("loss(model, batch) must return a tensor of one number that has a gradient")
            self.keep("loss", "the loss", loss)
            self.trace("loss", "the loss", loss, self._outside_graph)
            self._outputs, self._outside_graph = {}, []
            loss.backward()
            optimizer.step()
            self._keep_parameters("parameter")
