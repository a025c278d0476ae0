"""Decorators that compile kernels with Numba, and the conversion of tensors to their arguments."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy import float32, ndarray
from torch import Tensor

NEGATIVE_INFINITY = float32(-1e30)
"""A finite substitute for -inf, because `fastmath` assumes that no value is infinite."""

_JIT_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_INLINE_JIT_OPTIONS: dict[str, Any] = _JIT_OPTIONS | {"forceinline": True, "_nrt": False}

compile_helper = njit(**_JIT_OPTIONS)
compile_inline = njit(**_INLINE_JIT_OPTIONS)
"""Compile an inlined helper that allocates no array.

This disables reference counting, which would take longer than processing one row.
"""


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` to run without the GIL, and cache the machine code on disk."""
    try:
        return njit(function, cache=True, **_JIT_OPTIONS)
    except RuntimeError:  # No cache directory is writable, so every process compiles.
        return njit(function, **_JIT_OPTIONS)


@compile_kernel
def allocate_aligned(row_count: int, column_count: int) -> ndarray:
    """Allocate an uninitialized float32 matrix on a 64-byte boundary.

    The alignment keeps vector loads and stores from spanning two cache lines.
    """
    buffer = np.empty(row_count * column_count + 16, float32)
    offset = np.intp(-np.intp(buffer.ctypes.data) % 64 // 4)
    return buffer[offset : offset + row_count * column_count].reshape(row_count, column_count)


def compile_kernel_variant(function: Any, variant_name: str) -> Any:
    """Compile a copy of `function` that has separate cache files for `variant_name`.

    If processes concurrently add different specializations to the same cache files, one
    specialization can be stored under the key of another.
    """
    variant = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    variant.__qualname__ = f"{function.__name__}_{variant_name}"
    return compile_kernel(variant)


def tensor_to_array(tensor: Tensor) -> ndarray:
    """Return a NumPy view of `tensor`. NumPy has no bfloat16, so that type is viewed as int16."""
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def compile_tensor_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` to accept contiguous tensors, in float32 or bfloat16, for its arrays."""
    get_variant = cache(partial(compile_kernel_variant, function))

    def call_kernel(*args: Any) -> Any:
        variant_name = "".join(str(arg.itemsize) for arg in args if isinstance(arg, Tensor))
        return get_variant(variant_name)(
            *(tensor_to_array(arg) if isinstance(arg, Tensor) else arg for arg in args)
        )

    return call_kernel
