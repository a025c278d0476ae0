"""Session fixtures: synthetic data, and one trained model for each task."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run in parallel
os.environ["PYTHONPATH"] = str(Path(__file__).with_name("startup"))

import pytest
from filelock import FileLock
from hypothesis import settings

import fairseq_syntax.tasks  # noqa: F401
from fairseq_syntax import Converter, Translator
from fairseq_syntax.demo import synthetic_corpus, synthetic_lexicon
from fairseq_syntax.mongolian.lexicon import LexiconEntry, write_entries
from fairseq_syntax.mongolian.romanization import from_latin
from tests.helpers.browser import browser, open_page  # noqa: F401
from tests.helpers.commands import TINY_MODEL_FLAGS, run_cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300)
settings.load_profile("seeded")

SPLITS = ("train", "valid", "test")


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    """Run the fork server of startup/warm_start.py, so that commands skip the slow imports."""
    with (
        tempfile.TemporaryDirectory() as socket_directory,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        socket_path = f"{socket_directory}/socket"
        listener.bind(socket_path)
        listener.listen()
        argv = [sys.executable, "-P", "-m", "warm_start", str(listener.fileno())]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(argv, pass_fds=[listener.fileno()], **pipes):
            listener.close()
            os.environ["WARM_START"] = socket_path
            yield


def train_shared_model(tmp_path_factory, model_name, data_directory, flags):
    """Train once for all pytest-xdist workers, and return (model directory, completed process)."""
    shared_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared_directory = shared_directory.parent
    model_directory = shared_directory / model_name
    pickle_path = model_directory.with_suffix(".pickle")
    with FileLock(model_directory.with_suffix(".lock")):
        if not pickle_path.exists():
            process = run_cli("train", data_directory, "--save-dir", model_directory, *flags)
            pickle_path.write_bytes(pickle.dumps(process))
    return model_directory, pickle.loads(pickle_path.read_bytes())


@pytest.fixture(scope="session")
def corpus_directory(tmp_path_factory):
    """Write a corpus whose split sizes are not multiples of 8, to expose dropped sentences."""
    directory = tmp_path_factory.mktemp("corpus")
    examples = synthetic_corpus.generate_examples(683, seed=1)
    synthetic_corpus.write_examples(examples[:37], directory / "valid")
    synthetic_corpus.write_examples(examples[37:82], directory / "test")
    synthetic_corpus.write_examples(examples[82:], directory / "train")
    return directory


@pytest.fixture(scope="session")
def data_directory(corpus_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("prepared") / "data"
    split_flags = [f"--{split}pref={corpus_directory / split}" for split in SPLITS]
    run_cli(
        "prepare",
        "-s",
        "mn",
        "-t",
        "zh",
        *split_flags,
        "--parser",
        "conllu",
        "--destdir",
        directory,
    )
    return directory


@pytest.fixture(scope="session")
def training_run(data_directory, tmp_path_factory):
    schedule_flags = (
        "--lr 0.01 --warmup-updates 30 --max-epoch 24 --validate-interval 12 --save-interval 12"
    )
    flags = f"{TINY_MODEL_FLAGS} {schedule_flags} --dropout 0 --log-format json".split()
    return train_shared_model(tmp_path_factory, "model", data_directory, flags)


@pytest.fixture(scope="session")
def model_directory(training_run):
    return training_run[0]


@pytest.fixture(scope="session")
def translator(model_directory):
    return Translator.load(model_directory)


@pytest.fixture(scope="session")
def reverse_model_directory(data_directory, tmp_path_factory):
    """Train from Chinese to Mongolian, on data whose homoglyphs are merged."""
    flags = (
        f"{TINY_MODEL_FLAGS} --lr 0.01 --warmup-updates 30 --max-epoch 16 --dropout 0 "
        "--validate-interval 16 --save-interval 16 -s zh -t mn"
    )
    return train_shared_model(tmp_path_factory, "reverse", data_directory, flags.split())[0]


@pytest.fixture(scope="session")
def word_pair_directory(tmp_path_factory):
    """Write word-pair files in which one validation and one training word have two spellings."""
    directory = tmp_path_factory.mktemp("words")
    synthetic_entries = synthetic_lexicon.generate_entries(1275, seed=1)
    spelling_variant = synthetic_entries[0]._replace(traditional=from_latin("bqlq"))
    homographs = [
        LexiconEntry("уул", from_latin("vvl"), 1),  # "original"
        LexiconEntry("уул", from_latin("agvla"), 3),  # "mountain"
    ]
    entries_by_split = {
        "valid": [*synthetic_entries[:37], spelling_variant],
        "test": synthetic_entries[37:82],
        "train": [*synthetic_entries[82:], *synthetic_lexicon.get_corpus_entries(), *homographs],
    }
    for split, entries in entries_by_split.items():
        write_entries(directory / f"{split}.tsv", entries)
    return directory


@pytest.fixture(scope="session")
def lexicon_directory(word_pair_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("prepared") / "lexicon"
    split_flags = [f"--{split}={word_pair_directory / split}.tsv" for split in SPLITS]
    run_cli("prepare-lexicon", *split_flags, "--destdir", directory)
    return directory


@pytest.fixture(scope="session")
def conversion_training_run(lexicon_directory, tmp_path_factory):
    schedule_flags = "--lr 0.01 --max-epoch 10 --validate-interval 10 --save-interval 10"
    flags = f"{TINY_MODEL_FLAGS} {schedule_flags} --dropout 0 --log-format json".split()
    return train_shared_model(tmp_path_factory, "converter", lexicon_directory, flags)


@pytest.fixture(scope="session")
def converter_directory(conversion_training_run):
    return conversion_training_run[0]


@pytest.fixture(scope="session")
def converter(converter_directory):
    return Converter.load(converter_directory)
