"""The whole pipeline, on the synthetic corpus and lexicon."""

import logging
from pathlib import Path
from typing import NamedTuple

from fairseq_syntax.api.converter import Converter
from fairseq_syntax.api.translator import Translator
from fairseq_syntax.checkpoints.staging import require_empty_directory
from fairseq_syntax.demo import synthetic_corpus, synthetic_lexicon
from fairseq_syntax.io.writing import write_lines
from fairseq_syntax.mongolian.lexicon import write_entries
from fairseq_syntax.preprocessing.corpus import Corpus
from fairseq_syntax.preprocessing.data_directory import PrepareOptions, prepare_corpus
from fairseq_syntax.preprocessing.lexicon_directory import prepare_lexicon
from fairseq_syntax.recipes.command import build_training_command
from fairseq_syntax.reports.curves import write_training_curves
from fairseq_syntax.runtime.training_monitor import run_training
from fairseq_syntax.syntax.conllu_parser import ConlluParser
from fairseq_syntax.text.scripts import CYRILLIC, TRADITIONAL

logger = logging.getLogger(__name__)

_SMALL_MODEL = (
    "--encoder-layers 2 --decoder-layers 2 --encoder-embed-dim 64 --encoder-ffn-embed-dim 256 "
    "--dropout 0.1 --lr 0.005 --warmup-updates 50 --max-epoch 12 --validate-interval 4 "
    "--save-interval 4 --criterion label_smoothed_cross_entropy --label-smoothing 0.1"
)


_SMALL_CONVERTER = (
    "--encoder-layers 1 --decoder-layers 1 --encoder-embed-dim 64 --encoder-ffn-embed-dim 128 "
    "--dropout 0 --lr 0.01 --max-epoch 10 --validate-interval 10 --save-interval 10"
)


class DemoResult(NamedTuple):
    sources: list[str]
    outputs: list[str]
    references: list[str]


def _train(data: Path, model: Path, flags: str) -> None:
    command = build_training_command(data, model, "default", flags.split())
    logger.info("Training, which takes some seconds:\n%s\n", command)
    run_training(command, model).require_success()
    write_training_curves(model)


def run_conversion_demo(
    folder: Path, sentences: list[str]
) -> tuple[DemoResult, list[str], list[str]]:
    """Return unseen words' conversions; `sentences` in Cyrillic; and the translations of that."""
    logger.info("Preparing a synthetic lexicon, of model-written and invented words")
    invented = synthetic_lexicon.generate_entries(1700)
    splits = {
        "train": invented[200:] + synthetic_lexicon.get_corpus_entries(),
        "valid": invented[:100],
    }
    files = {name: folder / "synthetic" / f"{name}.tsv" for name in splits}
    for name, entries in splits.items():
        write_entries(files[name], entries)
    prepare_lexicon(files, folder / "lexicon", held_out=0, seed=1)
    _train(folder / "lexicon", folder / "converter", _SMALL_CONVERTER)

    converter = Converter.load(folder / "converter")
    words, references, _ = map(list, zip(*invented[100:200], strict=True))
    cyrillic = converter.convert(sentences, CYRILLIC)
    translator = Translator.load(folder / "model", converter=folder / "converter")
    outcome = DemoResult(words, converter.convert(words, TRADITIONAL), references)
    return outcome, cyrillic, translator.translate(cyrillic)


def run_translation_demo(folder: Path) -> DemoResult:
    """Of the test split."""
    require_empty_directory(folder)
    text, data, model = folder / "synthetic", folder / "data", folder / "model"
    text.mkdir(parents=True)
    examples = synthetic_corpus.generate_examples(2200)
    splits = {"train": examples[200:], "valid": examples[:100], "test": examples[100:200]}
    for name, members in splits.items():
        synthetic_corpus.write_examples(members, text / name)

    logger.info("Preparing a synthetic corpus, made by a small model-written grammar")
    corpora = {name: Corpus(text / f"{name}.mn", text / f"{name}.zh") for name in splits}
    prepare_corpus(corpora, data, ConlluParser(text / "train.zh.conllu"), PrepareOptions())

    _train(data, model, _SMALL_MODEL)

    sources = [example.source for example in splits["test"]]
    outputs = Translator.load(model).translate(sources)
    write_lines(folder / "test.output.zh", outputs)
    return DemoResult(sources, outputs, [example.target for example in splits["test"]])
