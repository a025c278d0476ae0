from argparse import Namespace
from types import SimpleNamespace

import pytest
import torch
from fairseq.data import Dictionary
from torch.testing import assert_close

from fairseq_syntax.models.lstm import ConversionLSTM

SOURCE_IDS = torch.tensor([[4, 5, 6, 7, 2], [7, 4, 2, 1, 1]])
SOURCE_LENGTHS = torch.tensor([5, 3])
PREVIOUS_IDS = torch.tensor([[2, 5, 6], [2, 7, 4]])


@pytest.fixture(params=[False, True], ids=["no_attention", "attention"])
def lstm(request):
    dictionary = Dictionary(extra_special_symbols=list("abcd"))
    args = Namespace(
        embed_dim=6, lstm_units=8, lstm_layers=2, dropout=0.2, lstm_attention=request.param
    )
    torch.manual_seed(0)
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    return ConversionLSTM.build_model(args, task).eval()


def test_encoder_on_padded_input_matches_pytorch_bilstm(lstm):
    reference_lstm = torch.nn.LSTM(6, 8, 2, batch_first=True, bidirectional=True)
    for suffix, layers in (("", lstm.encoder.forwards), ("_reverse", lstm.encoder.backwards)):
        for layer_index, layer in enumerate(layers):
            for name, parameter in layer.named_parameters():
                getattr(reference_lstm, f"{name[:-1]}{layer_index}{suffix}").data = parameter.data
    states, (final_states, _) = reference_lstm(lstm.encoder.embed_tokens(SOURCE_IDS[1:, :3]))
    encoder_out = lstm.encoder(SOURCE_IDS, SOURCE_LENGTHS)
    assert_close(encoder_out["states"][1:, :3], states)
    assert_close(encoder_out["final_states"][1], final_states[-2:].flatten())


def test_batched_equals_single_and_incremental_equals_full(lstm):
    full_logits, _ = lstm(SOURCE_IDS, SOURCE_LENGTHS, PREVIOUS_IDS)
    assert_close(lstm(SOURCE_IDS[1:, :3], SOURCE_LENGTHS[1:], PREVIOUS_IDS[1:])[0], full_logits[1:])
    encoder_out, incremental_state = lstm.encoder(SOURCE_IDS, SOURCE_LENGTHS), {}
    sentence_indices, new_order = torch.tensor([0, 1]), torch.tensor([1, 0])
    for step in range(3):
        prefix_ids = PREVIOUS_IDS[sentence_indices, : step + 1]
        logits, _ = lstm.decoder(prefix_ids, encoder_out, incremental_state)
        assert_close(logits[:, -1], full_logits[sentence_indices, step])
        lstm.decoder.reorder_incremental_state(incremental_state, new_order)
        encoder_out = lstm.encoder.reorder_encoder_out(encoder_out, new_order)
        sentence_indices = sentence_indices[new_order]
