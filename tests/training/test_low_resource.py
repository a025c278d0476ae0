"""Techniques for small corpora: data augmentation, weight averaging and back-translation."""

import shutil

import pytest
import torch

from fairseq_syntax import InputError, Translator
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.metrics.corpus_scores import score_translations
from fairseq_syntax.mongolian import normalization
from tests.helpers.commands import (
    TINY_MODEL_FLAGS,
    parse_generated_lines,
    parse_log_records,
    read_file_lines,
    run_cli,
    run_fairseq,
)
from tests.helpers.models import PAD, build_task


def read_epoch(task, epoch, worker_count=0):
    """Return each training pair's `(source_ids, tree)` as the trainer receives it in `epoch`."""
    epoch_iterator = task.get_batch_iterator(
        task.dataset("train"), max_tokens=400, epoch=epoch, num_workers=worker_count
    )
    example_by_index = {}
    for batch in epoch_iterator.next_epoch_itr():
        net_input = batch["net_input"]
        for row, index in enumerate(batch["id"].tolist()):
            source_ids = net_input["src_tokens"][row]
            tree = net_input["tree"][row].tolist() if "tree" in net_input else []
            example_by_index[index] = (
                source_ids[source_ids.ne(PAD)].tolist(),
                [node for node in tree if node[0]],
            )
    return [example_by_index[index] for index in sorted(example_by_index)]


def load_task(data_directory, flags=""):
    task = build_task(data_directory, flags)[0]
    task.load_dataset("train")
    return task


def compute_mismatch_fraction(sequences, other_sequences):
    pairs = zip(sequences, other_sequences, strict=True)
    return sum(sequence != other_sequence for sequence, other_sequence in pairs) / len(sequences)


def prepare_reverse_direction(corpus_directory, data_directory):
    flags = "-s", "zh", "-t", "mn", "--trainpref", corpus_directory / "train"
    run_cli("prepare", *flags, "--destdir", data_directory)


def test_subword_sampling_segments_the_same_text_differently_in_each_epoch(data_directory):
    baseline_epoch = read_epoch(load_task(data_directory), 1)
    task = load_task(data_directory, "--piece-sampling 0.1")
    first_epoch, second_epoch = (read_epoch(task, epoch, worker_count=1) for epoch in (1, 2))
    assert compute_mismatch_fraction(first_epoch, second_epoch) > 0.5
    assert compute_mismatch_fraction(first_epoch, baseline_epoch) > 0.5
    assert second_epoch == read_epoch(load_task(data_directory, "--piece-sampling 0.1"), 2)
    assert second_epoch != read_epoch(load_task(data_directory, "--piece-sampling 0.1 --seed 2"), 2)
    decode_ids = task.source_vocabulary.decode_to_string
    sampled_texts = [decode_ids(source_ids) for source_ids, _ in second_epoch]
    assert sampled_texts == [decode_ids(source_ids) for source_ids, _ in baseline_epoch]


def test_spelling_noise_changes_some_words_and_uses_known_subwords(corpus_directory, tmp_path):
    # Merging homoglyphs would undo most of the noise, and the reverse direction merges none.
    prepare_reverse_direction(corpus_directory, tmp_path)
    Manifest.read_optional(tmp_path).reverse_direction().write(tmp_path)
    task = load_task(tmp_path, "--spelling-noise 0.3")
    clean_words, noisy_words = (
        [
            word
            for source_ids, _ in examples
            for word in task.source_vocabulary.decode_to_string(source_ids).split("▁")
        ]
        for examples in (read_epoch(load_task(tmp_path), 1), read_epoch(task, 1))
    )
    assert 0.03 < compute_mismatch_fraction(clean_words, noisy_words) < 0.3
    assert "\ufffe" not in "".join(noisy_words)


def test_shuffled_trees_differ_from_the_originals_and_are_not_longer(data_directory):
    original_epoch = read_epoch(load_task(data_directory, "--syntax bias"), 1)
    shuffled_epoch = read_epoch(load_task(data_directory, "--syntax bias --shuffle-trees"), 1)
    assert compute_mismatch_fraction(original_epoch, shuffled_epoch) > 0.8
    for (_, original_tree), (_, shuffled_tree) in zip(original_epoch, shuffled_epoch, strict=True):
        assert len(original_tree) >= len(shuffled_tree) > 0
    with pytest.raises(InputError, match="--shuffle-trees needs"):
        build_task(data_directory, "--shuffle-trees")


ALL_TECHNIQUES_FLAGS = (
    f"{TINY_MODEL_FLAGS} --criterion label_smoothed_cross_entropy_with_rdrop --rdrop-alpha 1 "
    "--store-ema --ema-decay 0.9 --piece-sampling 0.5 --spelling-noise 0.1 --syntax supervise "
    "--dropout 0.05 --lr-scheduler inverse_sqrt --lr 0.01 --warmup-updates 20 --log-format json "
    "--precision fp32 --end-penalty 0"
)


def test_all_techniques_resume_exactly_and_inference_uses_ema_weights(
    data_directory, corpus_directory, tmp_path
):
    reference_directory, resumed_directory = tmp_path / "reference", tmp_path / "resumed"
    command = "train", data_directory, *ALL_TECHNIQUES_FLAGS.split()
    log = run_cli(*command, "--save-dir", reference_directory, "--max-epoch", 8).stderr
    for max_epoch in (3, 8):
        run_cli(*command, "--save-dir", resumed_directory, "--max-epoch", max_epoch)
    checkpoint_path = reference_directory / "checkpoint_last.pt"
    reference_state = torch.load(checkpoint_path)
    resumed_state = torch.load(resumed_directory / "checkpoint_last.pt")
    ema_weights = reference_state["extra_state"]["ema"]
    torch.testing.assert_close(resumed_state["extra_state"]["ema"], ema_weights, rtol=0, atol=0)
    name = "decoder.layers.0.fc1.weight"
    assert not torch.allclose(ema_weights[name], reference_state["model"][name], atol=1e-3)
    training_records = parse_log_records(log, "train")
    assert training_records[-1]["syntax_loss"] < training_records[0]["syntax_loss"]

    flags = f"--path {checkpoint_path} --beam 1 --precision fp32 --gen-subset valid"
    hypotheses = parse_generated_lines(
        run_fairseq("generate", data_directory, *flags.split()).stdout, "D"
    )
    bleu = score_translations(hypotheses, [read_file_lines(corpus_directory / "valid.zh")])[0].value
    assert bleu == pytest.approx(parse_log_records(log, "valid")[-1]["bleu"], abs=0.01)
    assert bleu > 5
    translator = Translator.load(reference_directory, "checkpoint_last.pt", precision="fp32")
    sources = read_file_lines(corpus_directory / "valid.mn")
    assert translator.translate(sources, beam=1, raw=True) == hypotheses


def test_back_translated_pairs_extend_the_training_set(
    corpus_directory, data_directory, reverse_model_directory, tmp_path
):
    shutil.copy(corpus_directory / "test.zh", tmp_path / "new.zh")
    shutil.copy(corpus_directory / "test.zh.conllu", tmp_path / "new.zh.conllu")
    translated_text = run_cli("translate", reverse_model_directory, tmp_path / "new.zh").stdout
    (tmp_path / "new.mn").write_text(translated_text, encoding="utf-8")
    references = read_file_lines(corpus_directory / "test.mn")
    assert score_translations(translated_text.splitlines(), [references])[0].value > 60

    combined_directory = tmp_path / "combined"
    corpus_flags = "--trainpref", corpus_directory / "train", "--trainpref", tmp_path / "new"
    run_cli("prepare", *corpus_flags, "--parser", "conllu", "--destdir", combined_directory)
    combined_trees = read_file_lines(combined_directory / "text/train.tree")
    assert combined_trees[:601] == read_file_lines(data_directory / "text/train.tree")
    assert len(read_epoch(load_task(combined_directory, "--syntax bias"), 1)) == 601 + 45


def test_directory_prepared_in_reverse_has_a_chinese_source(corpus_directory, tmp_path):
    prepare_reverse_direction(corpus_directory, tmp_path)
    task = load_task(tmp_path)
    source_ids, _ = read_epoch(task, 1)[0]
    expected_source = read_file_lines(corpus_directory / "train.zh")[0]
    assert task.source_vocabulary.decode_to_string(source_ids) == expected_source
    mongolian_text = normalization.normalize_text("ᠭᠡᠷ ᠲᠦ ᠺᠢᠨᠣ")
    assert task.tokenizer.decode(task.tokenizer.encode(mongolian_text)) == mongolian_text
    with pytest.raises(InputError, match="--syntax off"):
        build_task(tmp_path, "--syntax bias")
