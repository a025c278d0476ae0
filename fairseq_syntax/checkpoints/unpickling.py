"""Safe unpickling of the Namespace and NumPy objects in a checkpoint.

fairseq stores NumPy values in its meters, for example with ``--eval-bleu``. NumPy's constructors
can interpret bytes as object pointers, so the unpickler builds inert stubs instead.
"""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np
import regex
import torch

torch.serialization.add_safe_globals([Namespace])  # fairseq stores a model's flags in one


class _DtypeStub:
    """The replacement of `numpy.dtype`, which stores only the type code, such as "f4"."""

    def __init__(self, type_code: str, *_: Any) -> None:
        self.type_code = type_code

    def __setstate__(self, state: Any) -> None:
        """Ignore the byte order in `state`: PyTorch also assumes little-endian data."""


def _decode_array(dtype: _DtypeStub, buffer: bytes) -> np.ndarray:
    if not regex.fullmatch("[biuf][1248]", dtype.type_code):
        raise ValueError("the dtype of an array must be boolean, integer or floating-point")
    return np.frombuffer(buffer, dtype.type_code).copy()


def _decode_scalar(dtype: _DtypeStub, buffer: bytes) -> Any:
    return _decode_array(dtype, buffer).item()


class _ArrayStub:
    """The replacement of `numpy.ndarray` and of NumPy's `_reconstruct`."""

    def __init__(self, *_: Any) -> None:
        self.array = np.zeros(0)

    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, is_fortran_order, buffer = state
        self.array = _decode_array(dtype, buffer).reshape(
            shape, order="F" if is_fortran_order else "C"
        )


_NUMPY_REPLACEMENTS: list[Any] = [
    (_DtypeStub, "numpy.dtype"),
    (_ArrayStub, "numpy.ndarray"),
    (_ArrayStub, "numpy.core.multiarray._reconstruct"),
    (_ArrayStub, "numpy._core.multiarray._reconstruct"),
    (_decode_scalar, "numpy.core.multiarray.scalar"),
    (_decode_scalar, "numpy._core.multiarray.scalar"),
]


def _unwrap_arrays(value: Any) -> Any:
    """Replace each `_ArrayStub` in the nested lists, tuples and dicts of `value` by its array."""
    if type(value) in (list, tuple):
        return type(value)(map(_unwrap_arrays, value))
    if isinstance(value, dict):
        value.update({key: _unwrap_arrays(child) for key, child in value.items()})
    return value.array if isinstance(value, _ArrayStub) else value


def unpickle_safely(load_state: Callable[[], Any]) -> dict[str, Any]:
    """Call `load_state`, which must use `torch.load(weights_only=True)`, with NumPy stubs."""
    with torch.serialization.safe_globals(_NUMPY_REPLACEMENTS):
        return _unwrap_arrays(load_state())
