"""Measure what a translation memory adds to a model, and how fast it loads.

python -m benchmarks.translation_memory MODEL CORPUS.mn CORPUS.zh
"""

import random
import tempfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

from sacrebleu import corpus_bleu
from translate.storage.pypo import escapeforpo

from benchmarks.timing import time_call
from fairseq_syntax import Translator
from fairseq_syntax.io.reading import read_lines
from fairseq_syntax.runtime.hardware import tune_process
from fairseq_syntax.translation.memory import TranslationMemory
from fairseq_syntax.translation.report import FlaggedSegment

_PAIR_COUNT, _HELD_OUT_INTERVAL, _RUN_COUNT = 100_000, 10, 3
# The header, the template of a pair, the footer, and the escaping function of each format.
_FORMATS = {
    "tsv": ("", "{}\t{}\n", "", lambda text: text.replace("\t", " ").replace('"', "")),
    "tmx": (
        '<tmx version="1.4"><header srclang="mn"/><body>\n',
        '<tu><tuv xml:lang="mn"><seg>{}</seg></tuv><tuv xml:lang="zh"><seg>{}</seg></tuv></tu>\n',
        "</body></tmx>",
        escape,
    ),
    "xlf": (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><file><body>\n',
        "<trans-unit><source>{}</source><target>{}</target></trans-unit>\n",
        "</body></file></xliff>",
        escape,
    ),
    "ts": (
        '<TS version="2.1"><context><name>a</name>\n',
        "<message><source>{}</source><translation>{}</translation></message>\n",
        "</context></TS>",
        escape,
    ),
    "po": ("", 'msgid "{}"\nmsgstr "{}"\n\n', "", escapeforpo),
}


def evaluate_memory(translator: Translator, pairs: list[tuple[str, str]]) -> None:
    """Translate every tenth pair, with the others as the memory, and print character BLEU."""
    sources, references = map(list, zip(*pairs[::_HELD_OUT_INTERVAL], strict=True))
    memory = dict(pair for index, pair in enumerate(pairs) if index % _HELD_OUT_INTERVAL)
    report: list[FlaggedSegment] = []
    model_outputs = translator.translate(sources)
    outputs = translator.translate(sources, memory=memory, report=report.append)
    suggestions = {row.line - 1: row.suggestion.target for row in report if row.suggestion}
    lookup = TranslationMemory(memory, translator.pipeline.model.direction)
    matches = {i: outputs[i] for i, text in enumerate(sources) if lookup.find_translation(text)}
    for name, texts in (
        ("all lines", dict(enumerate(outputs))),
        ("matches", matches),
        ("suggestions", suggestions),
    ):
        selected_references = [[references[index] for index in texts]]
        memory_bleu, model_bleu = (
            corpus_bleu(hypotheses, selected_references, tokenize="char").score
            for hypotheses in (list(texts.values()), [model_outputs[index] for index in texts])
        )
        print(
            f"{name}: {len(texts)} lines, BLEU {memory_bleu:.1f}; the model alone {model_bleu:.1f}"
        )


def benchmark_loading(translator: Translator, pairs: list[tuple[str, str]]) -> None:
    """Print the time to load `_PAIR_COUNT` pairs, each of which joins two random pairs."""
    rng, direction = random.Random(1), translator.pipeline.model.direction
    joined_pairs = [
        [" ".join(side) for side in zip(*rng.sample(pairs, 2), strict=True)]
        for _ in range(_PAIR_COUNT)
    ]
    with tempfile.TemporaryDirectory() as directory:
        for suffix, (header, template, footer, escape_text) in _FORMATS.items():
            path = Path(directory, f"memory.{suffix}")
            units = (template.format(*map(escape_text, pair)) for pair in joined_pairs)
            path.write_text(header + "".join(units) + footer, "utf-8")
            load = partial(TranslationMemory, path, direction)
            seconds = min(time_call(load) for _ in range(_RUN_COUNT))
            mebibytes = path.stat().st_size >> 20
            print(f"{_PAIR_COUNT:,} pairs, {mebibytes} MiB of {suffix}: {seconds:.1f} s")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="model that translates into Chinese")
    parser.add_argument("source", type=Path, help="file of Mongolian sentences")
    parser.add_argument("target", type=Path, help="file of their translations")
    args = parser.parse_args()
    tune_process()
    translator = Translator.load(args.model)
    pairs = list(zip(read_lines(args.source), read_lines(args.target), strict=True))
    evaluate_memory(translator, pairs)
    benchmark_loading(translator, pairs)


if __name__ == "__main__":
    main()
