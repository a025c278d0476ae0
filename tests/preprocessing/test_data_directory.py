import gzip
import re

import pytest

from fairseq_syntax import InputError
from fairseq_syntax.preprocessing.corpus import Corpus, NormalizedCorpus
from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
from fairseq_syntax.preprocessing.splitting import split_at_random
from tests.helpers.commands import (
    ASCII_LOCALE_ENVIRONMENT,
    TINY_MODEL_FLAGS,
    read_file_lines,
    run_cli,
    run_fairseq,
)
from tests.preprocessing.corpora import read_line_pairs, read_training_pairs, write_corpus


def test_paper_length_filter_drops_only_training_pairs_and_logs_reasons(tmp_path):
    pairs = [("ном " * length, "书" * length) for length in (0, 7, 8, 100, 101, 1500)] + [
        ("ном " * 8, "")
    ]
    write_corpus(tmp_path / "all", pairs)
    flags = "--trainpref all --testpref all --recipe paper --parser none --destdir data"
    process = run_cli("prepare", *flags.split(), "--allow-overlap", cwd=tmp_path)
    assert (
        "train: 2 pairs; dropped 5: 2 with an empty side, 1 shorter than 8 tokens, "
        "2 longer than 100 tokens"
    ) in process.stderr
    assert read_file_lines(tmp_path / "data/text/train.mn") == [
        " ".join(["ном"] * length) for length in (8, 100)
    ]
    assert len(read_file_lines(tmp_path / "data/text/test.zh")) == len(pairs)
    assert read_file_lines(tmp_path / "data/dict.zh.txt") == ["书 108"]


def test_random_split_keeps_trees_aligned_with_targets(corpus_directory, data_directory, tmp_path):
    pairs = read_training_pairs(corpus_directory)
    (tmp_path / "pairs.tsv").write_text(
        "".join(f"{source}\t{target}\r\n" for source, target in pairs) + "\n", "utf-8"
    )
    flags = "--corpus", tmp_path / "pairs.tsv", "--conllu", corpus_directory / "train.zh.conllu"
    process = run_cli("prepare", *flags, "--destdir", tmp_path / "data")
    assert "train: 577 pairs\n" in process.stderr and "also in train" not in process.stderr
    for split in ("valid", "test"):
        raw_prefix = tmp_path / "data/raw" / split
        held_out_pairs = read_line_pairs(
            raw_prefix.with_suffix(".mn"), raw_prefix.with_suffix(".zh")
        )
        assert len(held_out_pairs) == 12 and set(held_out_pairs) < set(pairs)

    def read_targets_with_trees(directory):
        return set(read_line_pairs(directory / "text/train.zh", directory / "text/train.tree"))

    assert read_targets_with_trees(tmp_path / "data") < read_targets_with_trees(data_directory)


def test_sources_that_differ_only_in_whitespace_share_a_split(corpus_directory, tmp_path):
    pairs = read_training_pairs(corpus_directory)[:500]
    respaced_pairs = [(source.replace("\u202f", " ") + " ", target) for source, target in pairs]
    corpus = NormalizedCorpus(
        write_corpus(tmp_path / "all", pairs + respaced_pairs), tmp_path / "temporary"
    )
    masks = split_at_random(corpus, seed=1)
    assert {name: mask.sum() for name, mask in masks.items()} == {
        "train": 960,
        "valid": 20,
        "test": 20,
    }
    assert (sum(masks.values()) == 1).all()
    assert all((mask[:500] == mask[500:]).all() for mask in masks.values())
    assert (masks["test"] == split_at_random(corpus, seed=1)["test"]).all()
    assert (masks["test"] != split_at_random(corpus, seed=2)["test"]).any()


def test_bom_crlf_and_spacing_variants_produce_identical_data(
    corpus_directory, data_directory, tmp_path
):
    raw_pairs = [
        (source.replace("\u202f", "\u180e") + " \r", " ".join(target) + "\r")
        for source, target in read_training_pairs(corpus_directory)
    ]
    raw_pairs[0] = "\ufeff" + raw_pairs[0][0], "\ufeff" + raw_pairs[0][1]
    output_directory = tmp_path / "数据, it's here"
    prepare_corpus(
        {"train": write_corpus(tmp_path / "raw", raw_pairs)},
        output_directory,
        None,
        PrepareOptions(),
    )
    for name in ("dict.mn.txt", "train.mn-zh.mn.bin", "train.mn-zh.zh.bin"):
        assert (output_directory / name).read_bytes() == (data_directory / name).read_bytes()


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("ном\nус\n", "书\n", r"bad\.mn has 2 lines but .*bad\.zh has 1"),
        ("ном\n\nус\n", "书\n水\n", "has 3 lines but .* has 2; blank lines"),
        ("", "", r"bad\.mn is empty"),
        ("\n \n", "\n\n", r"bad\.mn is empty"),
        ("书" * 30, "ном" * 30, r"bad\.mn:1: .*swapped"),
        ("ном\nус\n", "书\n" + "水" * 5000, r"bad\.zh:2: 5000 tokens"),
    ],
)
def test_invalid_corpus_is_rejected_without_leaving_files(tmp_path, source, target, message):
    valid_corpus = write_corpus(tmp_path / "good", [("цай", "茶")])
    invalid_corpus = Corpus(tmp_path / "bad.mn", tmp_path / "bad.zh")
    invalid_corpus.source.write_text(source, "utf-8")
    invalid_corpus.target.write_text(target, "utf-8")
    with pytest.raises(InputError, match=message):
        prepare_corpus(
            {"train": valid_corpus, "test": invalid_corpus},
            tmp_path / "out" / "data",
            None,
            PrepareOptions(),
        )
    assert not list((tmp_path / "out").iterdir())


def test_gzip_mixed_encodings_and_ascii_locale_produce_identical_data(
    corpus_directory, data_directory, tmp_path
):
    for suffix, encoding in (("mn", "utf-16"), ("zh", "gb18030"), ("zh.conllu", "utf-8")):
        text = (corpus_directory / f"train.{suffix}").read_text("utf-8") + "\n" * len(suffix)
        (tmp_path / f"语 料.{suffix}.gz").write_bytes(gzip.compress(text.encode(encoding)))
    flags = "--trainpref", tmp_path / "语 料", "--parser", "conllu", "--destdir", tmp_path / "数 据"
    assert (
        "语 料.mn.gz:1: not UTF-8 text; name its encoding, as in --encoding"
        in run_cli("prepare", *flags, should_succeed=False).stderr
    )
    run_cli("prepare", *flags, "--encoding", "utf-16,gb18030", **ASCII_LOCALE_ENVIRONMENT)
    for path in data_directory.glob("train.*"):
        assert (tmp_path / "数 据" / path.name).read_bytes() == path.read_bytes()
    model_directory = tmp_path / "模 型"
    flags = [*TINY_MODEL_FLAGS.split(), "--max-update", 1]
    run_cli(
        "train",
        tmp_path / "数 据",
        "--save-dir",
        model_directory,
        *flags,
        **ASCII_LOCALE_ENVIRONMENT,
    )
    flags = "--path", model_directory / "checkpoint_last.pt"
    assert (
        "ᠪᠢ"
        in run_fairseq(
            "interactive", model_directory, *flags, stdin="ᠪᠢ\n", **ASCII_LOCALE_ENVIRONMENT
        ).stdout
    )


def test_held_out_overlap_is_reported_and_menksoft_is_decoded(corpus_directory, tmp_path, caplog):
    caplog.set_level("INFO")
    *pairs, unseen_pair = read_training_pairs(corpus_directory)[:60]
    respaced_pair = pairs[7][0].replace("\u202f", " ") + " ", "别的"
    corpora = {
        "train": write_corpus(tmp_path / "train", [*pairs, ("\ue2b1\ue289\ue2f3", "书")]),
        "test": write_corpus(tmp_path / "test", [unseen_pair, respaced_pair]),
    }
    prepare_corpus(corpora, tmp_path / "data", None, PrepareOptions())
    assert "dropped 1: 1 with a held-out source" in caplog.text
    assert "ᠨᠤᠮ" in read_file_lines(tmp_path / "data/text/train.mn")[-1].replace(" ", "")
    assert "also in train" not in caplog.text
    corpora["train"] = write_corpus(tmp_path / "few", [pairs[7]])
    prepare_corpus(corpora, tmp_path / "all held out", None, PrepareOptions(allow_overlap=True))
    assert re.search(r"test: 1 of 2 sources are also in train.*test\.mn:2", caplog.text)


def test_nonempty_output_directory_is_not_overwritten(corpus_directory):
    process = run_cli(
        "prepare",
        "--trainpref",
        corpus_directory / "train",
        "--destdir",
        corpus_directory,
        should_succeed=False,
    )
    assert "already exists" in process.stderr
