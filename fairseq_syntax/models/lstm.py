"""The conversion paper's recurrent models: a BiLSTM encoder, and a decoder with optional attention.

fairseq's `lstm` is not used because its decoder loops over time steps in Python, which is slow.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any, Self

import torch
from fairseq.data import Dictionary
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from fairseq_syntax.models.config import set_missing_flags
from fairseq_syntax.modules.attention import attention_weights
from fairseq_syntax.modules.config import format_flag
from fairseq_syntax.modules.dropout import Dropout
from fairseq_syntax.modules.padded_batch import create_attention_bias
from fairseq_syntax.text.vocabulary import PAD

LSTM_MODEL_NAME = "conversion_lstm"

EncoderOut = dict[str, Tensor]
"""The output of `BiLSTMEncoder`.

states        [batch, source, 2 * hidden_size]
token_mask    [batch, source]
final_states  [batch, 2 * hidden_size]: the last state of each direction
"""

_FLAG_DEFAULTS_AND_HELP: dict[str, tuple[Any, str]] = {
    "embed_dim": (128, "dimension of the character embeddings"),
    "lstm_units": (1024, "number of hidden units in each layer and direction"),
    "lstm_layers": (1, "number of layers in the encoder, and in the decoder"),
    "dropout": (0.2, "dropout probability for the embeddings and each layer's output"),
}


class BiLSTMEncoder(FairseqEncoder):
    def __init__(self, args: Namespace, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        self.embed_tokens = nn.Embedding(len(dictionary), args.embed_dim, PAD)
        self.dropout = Dropout(args.dropout)
        input_sizes = [args.embed_dim] + [2 * args.lstm_units] * (args.lstm_layers - 1)
        # One LSTM per direction avoids `PackedSequence`, for which there is no fused CPU kernel.
        self.forwards, self.backwards = (
            nn.ModuleList(
                nn.LSTM(input_size, args.lstm_units, batch_first=True) for input_size in input_sizes
            )
            for _ in range(2)
        )

    def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> EncoderOut:
        """Encode `src_tokens`, [batch, source], which must be padded on the right."""
        batch_indices = torch.arange(len(src_tokens), device=src_tokens.device)
        positions = torch.arange(src_tokens.size(1), device=src_tokens.device)
        # This index reverses each sequence and keeps its padding on the right.
        reverse_index = (
            batch_indices[:, None],
            (src_lengths[:, None] - 1 - positions) % len(positions),
        )
        x = self.dropout(self.embed_tokens(src_tokens))
        for forward_lstm, backward_lstm in zip(self.forwards, self.backwards, strict=True):
            forward_states = forward_lstm(x)[0]
            backward_states = backward_lstm(x[reverse_index])[0][reverse_index]
            x = self.dropout(torch.cat([forward_states, backward_states], -1))
        final_states = torch.cat(
            [forward_states[batch_indices, src_lengths - 1], backward_states[:, 0]], -1
        )
        return {"states": x, "token_mask": src_tokens.ne(PAD), "final_states": final_states}

    def reorder_encoder_out(self, encoder_out: EncoderOut, new_order: Tensor) -> EncoderOut:
        return {name: tensor.index_select(0, new_order) for name, tensor in encoder_out.items()}


class LSTMDecoder(FairseqIncrementalDecoder):
    """An LSTM that predicts each token from its hidden state and a context vector.

    The context vector is the attention output or, without attention, the encoder's final states.
    """

    def __init__(self, args: Namespace, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        hidden_size, num_layers = args.lstm_units, args.lstm_layers
        self.embed_tokens = nn.Embedding(len(dictionary), args.embed_dim, PAD)
        self.dropout = Dropout(args.dropout)
        self.start = nn.Linear(2 * hidden_size, 2 * num_layers * hidden_size)
        self.lstm = nn.LSTM(
            args.embed_dim,
            hidden_size,
            num_layers,
            batch_first=True,
            dropout=args.dropout if num_layers > 1 else 0.0,
        )
        self.query = (
            nn.Linear(hidden_size, 2 * hidden_size, bias=False) if args.lstm_attention else None
        )
        self.combine = nn.Linear(3 * hidden_size, args.embed_dim)
        self.output_projection = nn.Linear(args.embed_dim, len(dictionary))

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        incremental_state: dict[str, Tensor] | None = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return logits, [batch, time, vocabulary], and the attention weights under "attn".

        With a nonempty `incremental_state`, only the last time step is computed.
        """
        # `state` is [2, layers, batch, hidden_size]: the hidden states and the cell states.
        if incremental_state:
            state, prev_output_tokens = incremental_state["lstm"], prev_output_tokens[:, -1:]
        else:
            initial_state = self.start(encoder_out["final_states"]).tanh()
            state = initial_state.unflatten(1, (2, self.lstm.num_layers, -1)).permute(1, 2, 0, 3)
        x = self.dropout(self.embed_tokens(prev_output_tokens))
        hidden_states, next_state = self.lstm(x, state.to(x.dtype).contiguous().unbind())
        if incremental_state is not None:
            incremental_state["lstm"] = torch.stack(next_state)
        if self.query is None:
            weights = None
            context = encoder_out["final_states"][:, None].expand(-1, hidden_states.size(1), -1)
        else:
            bias = create_attention_bias(encoder_out["token_mask"][:, None], hidden_states.dtype)
            encoder_states = encoder_out["states"]
            weights = attention_weights(self.query(hidden_states), encoder_states, None, bias)
            context = weights.to(encoder_states.dtype) @ encoder_states
        features = self.combine(self.dropout(torch.cat([hidden_states, context], -1))).tanh()
        return self.output_projection(features), {"attn": [weights]}

    def reorder_incremental_state(self, state: dict[str, Tensor], new_order: Tensor) -> None:
        state.update({name: tensor.index_select(2, new_order) for name, tensor in state.items()})


@register_model(LSTM_MODEL_NAME)
class ConversionLSTM(FairseqEncoderDecoderModel):
    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        for name, (default, help_text) in _FLAG_DEFAULTS_AND_HELP.items():
            parser.add_argument(format_flag(name), type=type(default), help=help_text)

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> Self:
        return cls(
            BiLSTMEncoder(args, task.source_dictionary), LSTMDecoder(args, task.target_dictionary)
        )


def _apply_defaults(uses_attention: bool, args: Namespace) -> None:
    """Default to the paper's best sizes: one layer without attention, or two layers with it."""
    set_missing_flags(
        args, {"lstm_attention": uses_attention, "lstm_layers": 2 if uses_attention else 1}
    )
    set_missing_flags(
        args, {name: default for name, (default, _) in _FLAG_DEFAULTS_AND_HELP.items()}
    )


register_model_architecture(LSTM_MODEL_NAME, LSTM_MODEL_NAME)(partial(_apply_defaults, False))
register_model_architecture(LSTM_MODEL_NAME, f"{LSTM_MODEL_NAME}_attention")(
    partial(_apply_defaults, True)
)
