"""The depthwise convolution of Primer-EZ (section 6.1)."""

import torch
from torch import Tensor, nn

from fairseq_syntax.modules.batch import Batch

_KERNEL_SIZE = 3


class CausalConvolution(nn.Module):
    """A depthwise convolution over each token and the two preceding tokens.

    The parameters have the same names and shapes as those of `nn.Conv1d`.
    """

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        bound = _KERNEL_SIZE**-0.5
        self.weight = nn.Parameter(torch.empty(embed_dim, 1, _KERNEL_SIZE).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(embed_dim).uniform_(-bound, bound))

    def get_taps(self, channel_count: int, dtype: torch.dtype) -> Tensor:
        """Return the filter taps, oldest first, and then the bias, tiled to [4, channels]."""
        taps_and_bias = torch.cat([self.weight[:, 0].t(), self.bias[None]]).to(dtype)
        return taps_and_bias.repeat(1, channel_count // taps_and_bias.size(1))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        """Convolve `x`, [tokens, n * embed_dim]: n concatenated inputs that share the weights."""
        *taps, bias = self.get_taps(x.size(1), x.dtype).unbind()
        output = torch.addcmul(bias, x, taps[-1])
        for distance in range(1, _KERNEL_SIZE):
            x = batch.get_previous_rows((self, distance), x)
            output = torch.addcmul(output, x, taps[-1 - distance])
        return output
