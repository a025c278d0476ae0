import numpy as np
import pytest
import torch

from fairseq_syntax.checkpoints.serialization import read_checkpoint_state
from fairseq_syntax.data.word_alignment import estimate_translation_table
from fairseq_syntax.text.vocabulary import Vocabulary
from tests.helpers.commands import TINY_MODEL_FLAGS, run_cli


def test_translation_table_is_learned_from_shuffled_targets():
    rng = np.random.default_rng(0)
    sources = [rng.integers(0, 50, 20) for _ in range(300)]
    table = estimate_translation_table(((ids, rng.permutation(ids + 7)) for ids in sources), 57)
    probability_matrix = np.zeros((50, 57))
    probability_matrix[table.source_ids, table.target_ids] = table.probabilities
    assert probability_matrix.argmax(1).tolist() == list(range(7, 57))
    assert probability_matrix.sum(1) == pytest.approx(np.ones(50))


def read_initial_weights(data_directory, model_directory, *flags):
    """Train one update with a learning rate of 0, and return the weights and the log."""
    base_flags = *TINY_MODEL_FLAGS.split(), "--max-update", 1, "--lr", 0, "--disable-validation"
    log = run_cli(
        "train", data_directory, "--save-dir", model_directory, *base_flags, *flags
    ).stderr
    return read_checkpoint_state(model_directory / "checkpoint_last.pt")["model"], log


def test_source_embedding_is_initialized_near_its_translation(data_directory, tmp_path):
    source_vocabulary, target_vocabulary = (
        Vocabulary.load(data_directory / f"dict.{lang}.txt") for lang in ("mn", "zh")
    )
    source_id = source_vocabulary.symbols.index("▁ᠴᠠᠢ")  # "tea"
    target_id = target_vocabulary.symbols.index("茶")

    def compute_similarity(model_directory, *flags):
        weights, _ = read_initial_weights(data_directory, model_directory, *flags)
        source_embedding = weights["encoder.embed_tokens.weight"][source_id]
        target_embeddings = weights["decoder.embed_tokens.weight"]
        return torch.cosine_similarity(source_embedding, target_embeddings)[target_id]

    assert compute_similarity(tmp_path / "on") > 0.6
    assert compute_similarity(tmp_path / "off", "--no-aligned-start") < 0.4


def test_aligned_start_does_not_modify_loaded_weights(data_directory, model_directory, tmp_path):
    checkpoint_path = model_directory / "checkpoint_best.pt"
    flags = "--max-update", 1, "--lr", 0, "--disable-validation", "--aligned-start"
    run_cli(
        "train",
        data_directory,
        "--save-dir",
        tmp_path,
        "--finetune-from-model",
        checkpoint_path,
        *flags,
    )
    weights = read_checkpoint_state(tmp_path / "checkpoint_last.pt")["model"]
    torch.testing.assert_close(
        weights, read_checkpoint_state(checkpoint_path)["model"], rtol=0, atol=0
    )


def test_aligned_start_is_skipped_for_different_embedding_dimensions(data_directory, tmp_path):
    _, log = read_initial_weights(data_directory, tmp_path, "--decoder-embed-dim", 16)
    assert "--aligned-start is skipped, because the encoder and the decoder differ" in log
