"""Translate lines, and record the attention weights and output probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from fairseq_syntax.api.translator import Translator
from fairseq_syntax.errors import InputError
from fairseq_syntax.mongolian.homoglyphs import find_most_frequent_spellings, restore_spellings
from fairseq_syntax.mongolian.normalization import normalize_text
from fairseq_syntax.reports.attention_recorder import AttentionRecording, record_attention
from fairseq_syntax.syntax.induction import induce_tree
from fairseq_syntax.syntax.tree import Sentence, Word
from fairseq_syntax.text.scripts import format_script_mismatch
from fairseq_syntax.text.unicode import SPACE_SYMBOL
from fairseq_syntax.text.vocabulary import EOS
from fairseq_syntax.translation.model import SearchResult

MAX_DISPLAYED_TOKENS = 256
_TOP_TOKEN_COUNT = 5
_READ_AHEAD_LINES = 200


@dataclass(frozen=True)
class InspectedChunk:
    """One input of the model: a line, or one of the chunks into which a line is split.

    `token_probabilities` and `top_tokens` have an entry for each of `target_tokens` and one for
    EOS, whose text is "". If the model exposes no encoder attention, every word of `induced_tree`
    has the head 0.
    """

    words: list[Sequence[str]]  # the source tokens, grouped by word
    induced_tree: Sentence
    target_tokens: list[str]
    token_probabilities: list[float]
    top_tokens: list[list[tuple[str, float]]]  # (token, probability)
    hypotheses: list[tuple[str, float]]  # (text, score)
    recording: AttentionRecording


@dataclass(frozen=True)
class InspectedLine:
    raw_text: str
    translation: str
    chunks: list[InspectedChunk]
    warning: str = ""


class Inspector:
    def __init__(self, translator: Translator) -> None:
        if not translator.has_chinese_target:
            raise InputError("inspect requires a model that translates into Chinese")
        model = translator.pipeline.model
        max_positions = min(model.max_source_positions, MAX_DISPLAYED_TOKENS + 1)
        self._model = replace(model, max_source_positions=max_positions)
        self._translator = Translator(replace(translator.pipeline, model=self._model))
        self._record_attention = partial(record_attention, model.network)

    def inspect_lines(
        self, lines: Iterable[str], beam_size: int, input_name: str
    ) -> Iterator[InspectedLine]:
        """Translate `lines`, and record the attention for the best hypothesis of each chunk."""
        job = self._translator.create_job(beam_size, beam_size, _READ_AHEAD_LINES, input_name)
        adapter = self._translator.pipeline.script_adapter
        for raw_text, translations, chunks in job.translate_lines(lines):
            spellings = find_most_frequent_spellings([normalize_text(raw_text)])
            warning = (
                "The line is copied unchanged: "
                f"{format_script_mismatch(str(adapter.unreadable_script))}."
                if adapter.is_unreadable(raw_text)
                else ""
            )
            yield InspectedLine(
                raw_text,
                translations[0].text,
                [self._inspect_chunk(chunk, spellings) for chunk in chunks],
                warning.replace("`", ""),
            )

    def _inspect_chunk(self, chunk: SearchResult, spellings: dict[str, str]) -> InspectedChunk:
        """Force-decode the best hypothesis. `spellings` undoes the merging of homoglyphs."""
        target_ids = chunk.hypotheses[0].tokens.tolist()
        recording = self._record_attention(
            self._model.source_vocabulary.encode_tokens(chunk.tokens), target_ids
        )
        word_starts = [
            index
            for index, token in enumerate(chunk.tokens)
            if index == 0 or self._model.tokenizer.mongolian_tokenizer.is_word_start(token)
        ]
        words = [
            chunk.tokens[start:end] for start, end in pairwise([*word_starts, len(chunk.tokens)])
        ]
        word_texts = [
            restore_spellings("".join(word).replace(SPACE_SYMBOL, "") or "_", spellings)
            for word in words
        ]
        induced_tree: Sentence = [Word(text, 0) for text in word_texts]
        if recording.encoder is not None:
            attention = recording.encoder.mean((0, 1))[:-1, :-1].numpy()  # without EOS
            induced_tree = induce_tree(word_texts, list(map(len, words)), attention)
        text_probabilities = recording.probabilities.clone()
        text_probabilities[:, list(self._model.target_vocabulary.non_text_ids)] = 0
        top_probabilities, top_ids = text_probabilities.topk(
            min(_TOP_TOKEN_COUNT, text_probabilities.size(1))
        )
        return InspectedChunk(
            words,
            induced_tree,
            self._model.target_vocabulary.decode_ids(target_ids[:-1]),
            recording.probabilities[range(len(target_ids)), target_ids].tolist(),
            [
                list(
                    zip(
                        self._model.target_vocabulary.decode_ids(token_ids),
                        probabilities,
                        strict=True,
                    )
                )
                for token_ids, probabilities in zip(
                    top_ids.tolist(), top_probabilities.tolist(), strict=True
                )
            ],
            [
                (self._model.detokenize(hypothesis), hypothesis.score)
                for hypothesis in chunk.hypotheses
            ],
            recording,
        )

    def record_target_attention(self, tokens: Sequence[str]) -> AttentionRecording:
        """Force-decode `tokens` with an empty source, to record the weights of MMHDPA.

        MMHDPA precedes all cross-attention, so its weights do not depend on the source.
        """
        return self._record_attention([EOS], self._model.target_vocabulary.encode_tokens(tokens))
