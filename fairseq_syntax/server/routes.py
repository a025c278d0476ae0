"""A loaded model with the server's options, as a function on batches of plain texts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

from fairseq_syntax.api.converter import Converter, decode_source
from fairseq_syntax.api.translator import Translator
from fairseq_syntax.conversion.converter import ConvertedLine
from fairseq_syntax.mongolian.lexicon import LexiconEntry
from fairseq_syntax.mongolian.menksoft import has_mongolian
from fairseq_syntax.server.batcher import BatchFunction
from fairseq_syntax.tables.word_pairs import read_corrections
from fairseq_syntax.text.scripts import CHINESE
from fairseq_syntax.translation.assembly import ScoredTranslation, TextTranslation, merge_nbest
from fairseq_syntax.translation.joining import join_texts

MAX_ALTERNATIVES = 4
"""One less than the beam size, so that asking for alternatives does not change the best output."""

# The cost of a character, relative to that of a Mongolian one in translation.
_CHINESE_CHARACTER_COST, _CONVERSION_COST = 4.0, 1.0


class Output(NamedTuple):
    translation: TextTranslation
    spellings: Mapping[str, Any] = {}
    """For a conversion, the candidates for each ambiguous word."""

    @classmethod
    def from_text(cls, text: str) -> Output:
        return cls(TextTranslation([ScoredTranslation(text, 0.0)]))

    @property
    def text(self) -> str:
        return self.translation.nbest[0].text


class RequestOptions(NamedTuple):
    alternative_count: int = 0
    should_report: bool = False
    should_list_spellings: bool = False
    corrections: Mapping[str, str] = {}


@dataclass(frozen=True, eq=False)
class Route:
    """The model for one language pair."""

    target_script: str
    accepts_text: Callable[[str], bool]
    get_batch_function: Callable[[RequestOptions], BatchFunction]
    """Returns the same function for equal options, so that their requests can share a batch."""
    join_pieces: Callable[[list[str]], str]
    character_cost: float

    def merge_outputs(self, outputs: list[Output]) -> Output:
        """Join the outputs of the pieces of one text."""
        if len(outputs) == 1:
            return outputs[0]
        parts = [output.translation for output in outputs]
        translation = TextTranslation(
            merge_nbest([part.nbest for part in parts], self.join_pieces),
            frozenset().union(*(part.flags for part in parts)),
            [span for part in parts for span in part.repaired_spans],
            suggestion=next((part.suggestion for part in parts if part.suggestion), None),
        )
        return Output(translation, dict(i for output in outputs for i in output.spellings.items()))


def create_translation_route(translator: Translator, **job_options: Any) -> Route:
    """`job_options` are those of `Translator.create_job`, whose files are read only once."""
    pipeline, options = translator.pipeline, translator.create_job(**job_options).options
    script = pipeline.model.direction.target_script

    @cache
    def create_batch_function(alternative_count: int, should_suggest: bool) -> BatchFunction:
        config = replace(options.config, nbest=alternative_count + 1)
        batch_options = replace(options, config=config, should_suggest=should_suggest)
        return lambda texts: [
            Output(replace(translation, search_results=()))
            for translation in pipeline.translate_texts(texts, batch_options)
        ]

    return Route(
        script,
        pipeline.accepts_text,
        lambda request: create_batch_function(request.alternative_count, request.should_report),
        partial(join_texts, script=script),
        1.0 if script == CHINESE else _CHINESE_CHARACTER_COST,
    )


def create_conversion_route(
    converter: Converter, script: str, corrections: list[LexiconEntry], uses_mvs: bool
) -> Route:
    def create_batch_function(lists_spellings: bool, entries: list[LexiconEntry]) -> BatchFunction:
        convert_texts = converter.bind_options(
            script, corrections=entries + corrections, mvs=uses_mvs, alternatives=lists_spellings
        )
        return lambda texts: list(map(_create_output, convert_texts(map(decode_source, texts))))

    shared_functions = {flag: create_batch_function(flag, []) for flag in (False, True)}

    def get_batch_function(request: RequestOptions) -> BatchFunction:
        if not request.corrections:
            return shared_functions[request.should_list_spellings]
        entries = read_corrections(request.corrections)
        return create_batch_function(request.should_list_spellings, entries)

    return Route(script, has_mongolian, get_batch_function, "".join, _CONVERSION_COST)


def _create_output(line: ConvertedLine) -> Output:
    return Output.from_text(line.text)._replace(spellings=line.to_json()["alternatives"])
