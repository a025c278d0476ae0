from itertools import chain

from fairseq_syntax import Translator
from tests.helpers.commands import read_file_lines, run_cli
from tests.preprocessing.corpora import read_training_pairs, write_corpus


def test_each_defect_is_dropped_counted_and_listed_in_dropped_tsv(corpus_directory, tmp_path):
    (source, target), *clean_pairs = read_training_pairs(corpus_directory)[:200]
    held_out_source = read_file_lines(corpus_directory / "valid.mn")[0].replace("ᠤ", "ᠣ")
    pairs_by_defect = {
        "repeated": [clean_pairs[0]],
        "copied from one side to the other": [(source, source), (target, target)],
        "with mojibake": [
            (source, target.encode().decode("latin-1")),
            (source, target.encode().decode("gbk", "ignore")),
            (source.encode().decode("cp1252", "ignore"), target),
        ],
        "with markup": [(f"<b>{source}</b>", target), (source, f"={target}&nbsp;")],
        "with an absurd ratio of lengths": [(source, target * 9)],
        "with a held-out source": [(held_out_source, target)],
    }
    defective_pairs = chain.from_iterable(pairs_by_defect.values())
    corpus = write_corpus(tmp_path / "all", [*clean_pairs, (target, source), *defective_pairs])
    for path, line in ((corpus.source, b"\xff\xfe"), (corpus.target, "书".encode())):
        path.write_bytes(path.read_bytes() + line + b"\n")
    flags = (
        "--trainpref",
        tmp_path / "all",
        "--validpref",
        corpus_directory / "valid",
        "--parser",
        "none",
    )
    log = run_cli("prepare", *flags, "--destdir", tmp_path / "data").stderr
    assert "train: 200 pairs; dropped 11" in log and "swapped the sides of 1" in log
    assert all(f"{len(pairs)} {reason}" in log for reason, pairs in pairs_by_defect.items())
    rows = [line.split("\t") for line in read_file_lines(tmp_path / "data/dropped.tsv")]
    assert rows[0] == ["all.mn:201", "repeated", *clean_pairs[0]]
    assert [row[1] for row in rows[-2:]] == ["with a held-out source", "with undecodable bytes"]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert read_file_lines(tmp_path / "data/text/train.zh")[-1] == " ".join(target)


def test_corpus_passed_twice_is_included_twice(corpus_directory, tmp_path):
    duplicated_flags = ["--trainpref", corpus_directory / "test"] * 2
    run_cli("prepare", *duplicated_flags, "--parser", "none", "--destdir", tmp_path)
    assert len(read_file_lines(tmp_path / "text/train.zh")) == 90


def test_fine_tuning_learns_new_characters(corpus_directory, model_directory, tmp_path):
    write_corpus(
        tmp_path / "new",
        [
            (source, target.replace("。", "哉！"))
            for source, target in read_training_pairs(corpus_directory)
        ],
    )
    data_directory, tuned_directory = tmp_path / "data", tmp_path / "tuned"
    flags = "--trainpref", tmp_path / "new", "--vocab-from", model_directory, "--parser", "none"
    assert (
        "dict.zh.txt: 2 new tokens"
        in run_cli("prepare", *flags, "--destdir", data_directory).stderr
    )
    assert read_file_lines(data_directory / "dict.zh.txt")[:-2] == read_file_lines(
        model_directory / "dict.zh.txt"
    )
    flags = "--finetune-from-model", model_directory / "checkpoint_best.pt", "--max-update", 60
    run_cli(
        "train",
        data_directory,
        "--save-dir",
        tuned_directory,
        *flags,
        "--warmup-updates",
        1,
        "--lr",
        0.01,
    )
    assert Translator.load(tuned_directory).translate(["ᠪᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ᠃"]) == ["我喝了茶哉！"]


def test_sentence_ending_in_question_marks_is_not_dropped(corpus_directory, tmp_path):
    write_corpus(
        tmp_path / "all",
        [*read_training_pairs(corpus_directory)[:50], ("ᠴᠢ ᠴᠠᠢ ᠤᠤᠭᠤᠪᠠ ᠤᠤ????", "你喝了茶吗????")],
    )
    run_cli(
        "prepare", "--trainpref", tmp_path / "all", "--parser", "none", "--destdir", tmp_path / "d"
    )
    assert read_file_lines(tmp_path / "d/text/train.zh")[-1].startswith("你 喝 了 茶 吗")
