"""The adapter from `Encoder` to fairseq's encoder interface."""

from fairseq.models import FairseqEncoder
from torch import Tensor

from fairseq_syntax.modules.padded_batch import PaddedBatch
from fairseq_syntax.modules.padding import Padding
from fairseq_syntax.modules.stack import Encoder
from fairseq_syntax.text.vocabulary import PAD

EncoderOut = dict[str, list[Tensor]]
"""fairseq's encoder output format.

`encoder_out` is [source, batch, embed_dim]. `encoder_padding_mask` is [batch, source], and True at
padding.
"""


class SyntaxEncoder(Encoder, FairseqEncoder):
    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> EncoderOut:
        """Encode `src_tokens`, [batch, source], which may be padded on the left or the right."""
        padding = Padding.from_mask(src_tokens.ne(PAD))
        x = self.encode(padding.pack(src_tokens), PaddedBatch(padding.token_mask))
        return {
            "encoder_out": [padding.unpack(x).transpose(0, 1)],
            "encoder_padding_mask": [~padding.token_mask],
        }

    def reorder_encoder_out(self, encoder_out: EncoderOut, new_order: Tensor) -> EncoderOut:
        return {
            "encoder_out": [encoder_out["encoder_out"][0].index_select(1, new_order)],
            "encoder_padding_mask": [encoder_out["encoder_padding_mask"][0][new_order]],
        }
