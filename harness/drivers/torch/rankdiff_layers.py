"""Names the layers and parameters of a parallelised model as the whole model does, through any wrapper."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

SIXTEEN_BITS = (torch.float16, torch.bfloat16)


def _joined(name: str, part: str) -> str:
    return f"{name}.{part}" if name else part


class WholeNames:
    """Made before the model is parallelised. It keeps the modules, which most wrappers keep too."""

    def __init__(self, model: nn.Module) -> None:
        self.of_module = {module: name for name, module in model.named_modules()}
        self.of_modules = {name for name, _ in model.named_modules(remove_duplicate=False)}
        self.of_parameters = {name for name, _ in model.named_parameters(remove_duplicate=False)}

    def walk(self, module: nn.Module, name: str = "", path: str = "") -> list[tuple[str, str, nn.Module]]:
        """Each module with its name and its real path. One that is new takes the name of its parent."""
        found = [(name, path, module)]
        for part, child in module._modules.items():
            if child is not None:
                by_place = _joined(name, part)
                known = by_place if by_place in self.of_modules else self.of_module.get(child, name)
                found += self.walk(child, known, _joined(path, part))
        return found

    def layers_in(self, model: nn.Module) -> dict[nn.Module, str]:
        """Of those with one name, the outermost: a wrapper may do the communication of what it wraps."""
        layers: dict[nn.Module, str] = {}
        taken = set()
        for name, _, module in self.walk(model):
            if name not in taken:
                layers.setdefault(module, name)
                taken.add(name)
        return layers

    def parameters_in(self, model: nn.Module) -> dict[str, nn.Parameter]:
        """One that the whole model lacks goes by its real path. FSDP1's flat ones are left out."""
        found: dict[str, nn.Parameter] = {}
        for name, path, module in self.walk(model):
            for part, parameter in module._parameters.items():
                known = _joined(name, part)
                if parameter is not None and part != "_flat_param":
                    is_known = known in self.of_parameters and known not in found
                    found[known if is_known else _joined(path, part)] = parameter
        return found


def ties_among(parameters: dict[str, nn.Parameter]) -> dict[str, str]:
    """For each name of a parameter that has several, another."""
    names: dict[int, list[str]] = {}
    for name, parameter in parameters.items():
        names.setdefault(id(parameter), []).append(name)
    return {name: same[name == same[0]] for same in names.values() if len(same) > 1 for name in same}


def asks_for_16_bits(model: nn.Module) -> bool:
    """Whether a policy of FSDP or a hook of DDP rounds gradients, which their own type does not show."""
    for module in model.modules():
        policy: Any = vars(module).get("mixed_precision")
        if hasattr(module, "_get_fsdp_state"):
            policy = module._get_fsdp_state()._mp_policy
        if any(getattr(policy, field, None) in SIXTEEN_BITS for field in ("param_dtype", "reduce_dtype")):
            return True
        if any("16" in getattr(hook, "__qualname__", "") for hook, _ in vars(module).get("_comm_hooks", [])):
            return True
    return False
