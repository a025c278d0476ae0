"""Conversion between packed tokens, [tokens, ...], and padded tensors, [batch, time, ...]."""

from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

_ROW_COUNT_MULTIPLE = 64


class _InvertibleIndexSelect(torch.autograd.Function):
    """An `index_select` whose backward pass is also an `index_select`, by `inverse_indices`.

    PyTorch must allow for repeated indices, so its backward pass is a slower scatter-add.
    `input_mask` is False for the rows of `x` that get zero gradient.
    """

    @staticmethod
    def forward(
        context: Any, x: Tensor, indices: Tensor, inverse_indices: Tensor, input_mask: Tensor
    ) -> Tensor:
        context.inverse_indices, context.input_mask = inverse_indices, input_mask
        return x.index_select(0, indices)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, None, None, None]:
        input_mask = context.input_mask.view(-1, *[1] * (grad_output.dim() - 1))
        grad_input = grad_output.index_select(0, context.inverse_indices).mul_(input_mask)
        return grad_input, None, None, None


@dataclass(frozen=True)
class Padding:
    """The mapping between the rows of a packed tensor and the cells of a padded tensor.

    Padding cells hold copies of arbitrary tokens, so they must not affect any result. A packed
    tensor may also end with such copies, as filler rows that round up its row count.
    """

    token_mask: Tensor
    """[batch, time]: True at tokens and False at padding."""

    index_maps: tuple[Tensor, Tensor, Tensor] | None = None
    """(cell_indices, row_indices, row_mask), or None if rows and cells correspond one to one.

    These are the flat cell index of each row, the row index of each cell, and a mask that is False
    at filler rows.
    """

    @classmethod
    def from_mask(cls, token_mask: Tensor) -> Self:
        """Compute the index maps from `token_mask`, which synchronizes a GPU with the host.

        Training avoids the synchronization by using the index maps of `collate_static_batch`.
        """
        flat_mask = token_mask.flatten()
        cell_indices = flat_mask.nonzero().squeeze(1)
        token_count = len(cell_indices)
        # oneDNN compiles and caches a kernel for each matrix multiplication shape.
        uses_onednn = torch.is_autocast_enabled("cpu") and token_mask.is_cpu
        filler_count = -token_count % _ROW_COUNT_MULTIPLE if uses_onednn else 0
        if not filler_count and token_count == len(flat_mask):
            return cls(token_mask)
        row_indices = (flat_mask.cumsum(0) - 1).clamp_(min=0)
        row_mask = torch.arange(token_count + filler_count, device=token_mask.device) < token_count
        return cls(token_mask, (F.pad(cell_indices, (0, filler_count)), row_indices, row_mask))

    def pack(self, x: Tensor) -> Tensor:
        """Convert `x` from [batch, time, ...] to [tokens, ...]."""
        cells = x.flatten(0, 1)
        if self.index_maps is None:
            return cells
        cell_indices, row_indices, _ = self.index_maps
        return _InvertibleIndexSelect.apply(
            cells, cell_indices, row_indices, self.token_mask.flatten()
        )

    def unpack(self, x: Tensor) -> Tensor:
        """Convert `x` from [tokens, ...] to [batch, time, ...]."""
        if self.index_maps is not None:
            cell_indices, row_indices, row_mask = self.index_maps
            x = _InvertibleIndexSelect.apply(x, row_indices, cell_indices, row_mask)
        return x.unflatten(0, self.token_mask.shape)
