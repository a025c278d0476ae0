"""Tests of the GPU search, run on a CPU and compared with the CPU search."""

from collections import Counter

import pytest
import torch

from fairseq_syntax.models.presets import PRESETS
from fairseq_syntax.search import device
from fairseq_syntax.search.beam import BeamSearch
from fairseq_syntax.search.config import BeamSearchConfig
from fairseq_syntax.search.inference_layers import optimize_for_inference
from tests.helpers.cuda_graphs import MockGraphCache
from tests.helpers.models import PAD
from tests.search.test_beam import (
    SOURCE_IDS,
    assert_nbest_lists_close,
    build_random_model,
    record_tied_sentences,
)


def create_device_search(models, device_name="cpu", graph_cache_type=None):
    """Create a `DeviceSearch` with the PyTorch layers of a GPU instead of the CPU kernels."""
    encoders = [optimize_for_inference(model.encoder, "fp32", is_cpu=False) for model in models]
    decoders = [optimize_for_inference(model.decoder, "fp32", is_cpu=False) for model in models]
    return device.DeviceSearch(
        encoders, decoders, torch.float32, torch.device(device_name), graph_cache_type
    )


def assert_matches_cpu_search(models, graph_cache_type=None, **config_overrides):
    config = BeamSearchConfig(**{"max_len_b": 20, "suppressed_token_ids": [PAD]} | config_overrides)
    search = create_device_search(models, graph_cache_type=graph_cache_type)
    with record_tied_sentences() as tied_ids:
        expected_lists = BeamSearch(models, "fp32")(SOURCE_IDS, config)
    for stride in (1, -1):  # The second search reuses the cached states, which hold stale values.
        actual_lists = search(SOURCE_IDS[::stride], config)[::stride]
        assert_nbest_lists_close(actual_lists, expected_lists, tied_ids)
    assert len({len(hypotheses[0].tokens) for hypotheses in expected_lists}) > 1


@pytest.mark.parametrize("beam_size", [1, 5])
@pytest.mark.parametrize("preset", PRESETS)
def test_device_search_matches_cpu_search_for_every_preset(preset, beam_size):
    assert_matches_cpu_search(
        [build_random_model(f"--arch {preset}")], beam_size=beam_size, nbest=beam_size
    )


@pytest.mark.parametrize(
    "config_overrides",
    [
        {"lenpen": 0.0},
        {"lenpen": 2.0, "nbest": 3},
        {"lenpen": -1.0},
        {"min_len": 6, "nbest": 2},
        {"max_len_a": 0.5, "max_len_b": 2},
        {"temperature": 2.0},
        {"prune_margin": 1.0, "nbest": 5},
        {"beam_size": 40, "nbest": 40, "max_len_b": 4},
    ],
    ids=str,
)
def test_device_search_matches_cpu_search_for_config_overrides(config_overrides):
    assert_matches_cpu_search([build_random_model()], **config_overrides)


def test_ensemble_with_several_batches_and_graph_replay_matches_cpu_search(monkeypatch):
    monkeypatch.setattr(device, "_MAX_ROW_COUNT", 48)
    initial_replay_count = MockGraphCache.replay_count
    models = [build_random_model(), build_random_model("--arch syntax_transformer")]
    assert_matches_cpu_search(models, MockGraphCache, beam_size=3, nbest=2)
    assert MockGraphCache.replay_count > initial_replay_count + 20


@pytest.mark.parametrize("preset", ["syntax_transformer", "syntax_transformer_enc_dec_ez"])
def test_step_needs_no_device_to_host_synchronization(preset):
    # Meta tensors have no data, so reading a value on the host raises an error.
    search = create_device_search([build_random_model(f"--arch {preset}").to("meta")], "meta")
    beam_state = device.BeamState(search, (4, 16, 16), BeamSearchConfig(nbest=2, prune_margin=3.0))
    beam_state.begin_search()
    beam_state.run_step()
    assert beam_state.nbest_table.is_meta


def test_search_synchronizes_once_per_sync_interval(monkeypatch):
    call_counts = Counter()

    def track_calls(owner, method_name):
        original_method = getattr(owner, method_name)

        def count_call(instance):
            call_counts[method_name] += 1
            return original_method(instance)

        monkeypatch.setattr(owner, method_name, count_call)

    search = create_device_search([build_random_model()])
    track_calls(device.BeamState, "run_step")
    track_calls(torch.Tensor, "__bool__")
    search(SOURCE_IDS, BeamSearchConfig(min_len=30, max_len_b=31))
    assert call_counts == {"run_step": 32, "__bool__": 32 // device.STEPS_PER_SYNC}
