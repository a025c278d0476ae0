"""Dropout with fast mask generation on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout that draws one random byte per element on a CPU, so `rate` is rounded to 1/256.

    PyTorch draws a full random number per element, which takes longer than the layers themselves.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.byte_threshold = round(rate * 256)

    def _apply_mask(self, x: Tensor) -> tuple[Tensor, float]:
        """Zero random elements of `x`. Also return the scale that restores the expected value."""
        if not x.is_cpu or not 0 < self.byte_threshold < 256:
            return F.dropout(x, self.rate), 1.0
        random_words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
        random_bytes = random_words.view(torch.uint8)[: x.numel()].view(x.shape)
        scale = 256 / (256 - self.byte_threshold)
        return x * random_bytes.ge_(self.byte_threshold).to(x.dtype), scale

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        x, scale = self._apply_mask(x)
        return x * scale

    def add_residual(self, residual: Tensor, x: Tensor) -> Tensor:
        """Return `residual + dropout(x)`, with the scaling fused into the addition."""
        if not (self.training and self.rate):
            return residual + x
        x, scale = self._apply_mask(x)
        return torch.add(residual, x, alpha=scale)
