"""Translators with a replaced search, for tests that need to control the model's output."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from fairseq_syntax import Translator
from fairseq_syntax.checkpoints.manifest import Manifest
from fairseq_syntax.mongolian.normalization import normalize_text
from fairseq_syntax.search.config import Hypothesis
from fairseq_syntax.text.scripts import CHINESE, CYRILLIC, TRADITIONAL
from fairseq_syntax.text.vocabulary import EOS, Vocabulary
from fairseq_syntax.translation.model import TranslationModel
from fairseq_syntax.translation.pipeline import Pipeline
from fairseq_syntax.translation.script_adapter import ScriptAdapter

CHARACTER_RANGES = (
    (0x20, 0x7F),
    (0x400, 0x500),
    (0x1800, 0x18AB),
    (0x2000, 0x2200),
    (0x3000, 0xA000),
)
CHARACTERS = [chr(code) for start, stop in CHARACTER_RANGES for code in range(start, stop)]
CHARACTERS += "，；：？！（）％≥︽︾"


def replace_model(translator, **model_fields):
    model = replace(translator.pipeline.model, **model_fields)
    return Translator(replace(translator.pipeline, model=model))


def create_scripted_translator(
    get_hypotheses, source_script=CYRILLIC, target_script=CHINESE, max_length=200, log_prob=-0.1
):
    """Return a translator whose model answers a source with `get_hypotheses(source)`.

    That is a function or a mapping, and gives a string or a list of strings, best first.
    """
    lookup = get_hypotheses if callable(get_hypotheses) else get_hypotheses.__getitem__
    letter = "ᠠ" if TRADITIONAL in (source_script, target_script) else "а"
    symbols = ["<s>", "<pad>", "</s>", "<unk>", *CHARACTERS]
    vocabulary = Vocabulary(symbols, [int(symbol == letter) for symbol in symbols])

    def create_hypothesis(text, rank):
        tokens = text if target_script == CHINESE else normalize_text(text)
        token_ids, score = np.array(vocabulary.encode_tokens(tokens)), log_prob - rank / 100
        return Hypothesis(score, token_ids, score * np.arange(1, len(token_ids) + 1))

    def run_search(sources, config):
        nbest_lists = []
        for source_ids in sources:
            assert source_ids[-1] == EOS
            texts = lookup(vocabulary.decode_to_string(source_ids))
            texts = [texts] if isinstance(texts, str) else texts[: config.nbest]
            nbest_lists.append([create_hypothesis(text, rank) for rank, text in enumerate(texts)])
        return nbest_lists

    language = CHINESE if target_script == CHINESE else "mongolian"
    manifest = Manifest(
        "a", "b", "words", 1, 1, max_length, 10 * max_length, target_script=language
    )
    tokenizer = SimpleNamespace(
        tokenize_source=lambda text: list(" ".join(text.split())), detokenize_target="".join
    )
    model = TranslationModel(manifest, vocabulary, vocabulary, tokenizer, run_search, 4096)
    return Translator(Pipeline(model, ScriptAdapter(Path("none"), model.direction, None, None)))


def translate_with_flags(translator, line, **options):
    """Return the translation of `line` and its flags."""
    report = []
    (output,) = translator.translate([line], report=report.append, **options)
    return output, [flag for segment in report for flag in segment.flags]
