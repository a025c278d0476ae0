from itertools import combinations

from fairseq_syntax.demo import synthetic_lexicon
from fairseq_syntax.mongolian.lexicon import LexiconEntry, load_entries, write_entries
from tests.helpers.commands import run_cli


def test_splits_have_disjoint_spellings_and_cover_all_pairs(tmp_path):
    entries = synthetic_lexicon.generate_entries(300)
    # Each of these shares a spelling with two consecutive entries, which connects them.
    linking_entries = [
        LexiconEntry(entry.cyrillic, next_entry.traditional)
        for entry, next_entry in zip(entries[::2], entries[1::2], strict=True)
    ]
    write_entries(tmp_path / "words.tsv", entries + linking_entries)
    flags = "--train", tmp_path / "words.tsv", "--held-out", 0.04
    run_cli("prepare-lexicon", *flags, "--destdir", tmp_path / "data")
    file_names = "lexicon.tsv", "raw/valid.tsv", "raw/test.tsv"
    splits = [load_entries(tmp_path / "data" / name) for name in file_names]
    assert list(map(len, splits)) == [414, 18, 18]
    assert {entry for split in splits for entry in split} == set(entries + linking_entries)
    spelling_sets = [{word for entry in split for word in entry[:2]} for split in splits]
    assert all(set.isdisjoint(*set_pair) for set_pair in combinations(spelling_sets, 2))


def test_lexicon_too_small_to_split_is_used_entirely_for_training(tmp_path):
    write_entries(tmp_path / "words.tsv", synthetic_lexicon.generate_entries(2))
    flags = "--train", tmp_path / "words.tsv", "--destdir", tmp_path / "data"
    assert (
        "--held-out 0"
        in run_cli("prepare-lexicon", *flags, "--held-out", 0.1, should_succeed=False).stderr
    )
    assert not (tmp_path / "data").exists()
    run_cli("prepare-lexicon", *flags)
    assert len(load_entries(tmp_path / "data/lexicon.tsv")) == 2
    assert not (tmp_path / "data/held_out.tsv").exists()
    run_cli("train", tmp_path / "data", "--save-dir", tmp_path / "model", "--max-epoch", 1)
    assert run_cli("convert", tmp_path / "model", "--to", "latin", stdin="ном\n").stdout.isascii()


def test_overlap_of_test_and_training_files_requires_allow_overlap(tmp_path):
    entries = synthetic_lexicon.generate_entries(30)
    write_entries(tmp_path / "train.tsv", entries)
    write_entries(tmp_path / "test.tsv", entries[:10])
    flags = "--train", tmp_path / "train.tsv", "--test", tmp_path / "test.tsv"
    command = "prepare-lexicon", *flags, "--destdir", tmp_path / "data"
    assert "10 of its 10 pairs are also in" in run_cli(*command, should_succeed=False).stderr
    run_cli(*command, "--allow-overlap")
