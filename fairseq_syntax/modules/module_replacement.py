"""Shallow copies of a module tree in which some submodules are replaced with faster versions."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

from torch import nn

from fairseq_syntax.modules.attention import FusedLinear


@cache
def _create_hookless_subclass(module_class: Any) -> type:
    """Create a subclass whose `__call__` is `forward`, which skips PyTorch's hook dispatch."""
    return type(module_class.__name__, (module_class,), {"__call__": module_class.forward})


def copy_with_replacements(
    module: Any, get_replacement: Callable[[Any], Any], finalize_copy: Callable[[Any], Any]
) -> Any:
    """Copy `module` recursively, sharing its parameters and replacing selected submodules.

    `get_replacement` returns the replacement of a module, or None to have it copied.
    `finalize_copy` receives each copy and returns the object to use. The children of a copy are
    instance attributes, which are faster to look up than the entries of `nn.Module._modules`.
    """
    if (replacement := get_replacement(module)) is not None:
        return replacement
    if isinstance(module, nn.ModuleList):
        return [copy_with_replacements(child, get_replacement, finalize_copy) for child in module]
    module_copy = copy.copy(module)
    module_copy.__class__ = _create_hookless_subclass(type(module))  # type: ignore[arg-type]
    attributes = vars(module_copy)
    fused_layers = {
        name: child for name, child in attributes.items() if isinstance(child, FusedLinear)
    }
    # A linear layer inside a `FusedLinear` is replaced only as part of that `FusedLinear`.
    member_linears = [linear for layer in fused_layers.values() for linear in layer.linears]
    for name, child in (module._modules | fused_layers).items():
        if child not in member_linears:
            attributes[name] = (
                None
                if child is None
                else copy_with_replacements(child, get_replacement, finalize_copy)
            )
    return finalize_copy(module_copy)
