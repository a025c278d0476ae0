"""The translation pipeline for plain text, which both directions and all interfaces share.

    normalize -> look up in the memory -> convert script -> segment -> mask -> search -> restore

Markup is parsed before it and projected after it, in `documents`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import regex

from fairseq_syntax.mongolian.menksoft import menksoft_to_unicode
from fairseq_syntax.text.grouping import concatenate_groups
from fairseq_syntax.text.placeholders import PLACEHOLDER_PATTERN
from fairseq_syntax.text.scripts import OTHER_SCRIPT
from fairseq_syntax.text.urls import ASCII_ADDRESS_PATTERN
from fairseq_syntax.translation.assembly import (
    ScoredTranslation,
    TextTranslation,
    assemble_translation,
)
from fairseq_syntax.translation.decoding import DecodingOptions, decode_segments, mask_segment
from fairseq_syntax.translation.direction import LETTERS_BY_SCRIPT, join_letter_classes
from fairseq_syntax.translation.memory import TranslationMemory
from fairseq_syntax.translation.model import TranslationModel
from fairseq_syntax.translation.raw_output import translate_raw
from fairseq_syntax.translation.report import Flag
from fairseq_syntax.translation.script_adapter import ScriptAdapter
from fairseq_syntax.translation.segmentation import (
    MONGOLIAN_DIGITS_PATTERN,
    Segment,
    normalize_source,
    segment_text,
)
from fairseq_syntax.translation.spans.units import UNIT_SYMBOL_PATTERN

_MAX_SPANS_PER_SEGMENT = 60
_MAX_CHARACTERS_PER_TOKEN = 50


def _add_suggestion(
    translation: TextTranslation, memory: TranslationMemory, parts: Sequence[Segment]
) -> TextTranslation:
    """Add the nearest match for the `parts` that the model translated, if there is one."""
    texts = (part.text for part in parts if not part.is_copied)
    if translation.search_results and (suggestion := memory.find_suggestion(texts)):
        flags = translation.flags | {Flag.NEAR_MATCH}
        return replace(translation, flags=flags, suggestion=suggestion)
    return translation


@dataclass(frozen=True)
class Pipeline:
    model: TranslationModel
    script_adapter: ScriptAdapter

    @cached_property
    def _word_pattern(self) -> regex.Pattern[str]:
        direction = self.model.direction
        scripts = direction.source_scripts | (
            OTHER_SCRIPT.keys() if direction.has_chinese_target else set()
        )
        return regex.compile(
            rf"(?:{ASCII_ADDRESS_PATTERN}|{PLACEHOLDER_PATTERN}"
            rf"|(?<=\d ?)(?=[A-Za-z]){UNIT_SYMBOL_PATTERN})(*SKIP)(*FAIL)"
            rf"|[{join_letter_classes(frozenset(scripts))}]"
            rf"|[\p{{L}}--[\p{{Lu}}{LETTERS_BY_SCRIPT[direction.target_script]}]]{{2}}",
            regex.V1,
        )

    def _has_words(self, text: str) -> bool:
        """Return whether `text` has more than numbers, codes and words in the target script."""
        return self._word_pattern.search(menksoft_to_unicode(text)) is not None

    def accepts_text(self, text: str) -> bool:
        """Return whether translation may change or flag `text`."""
        return self._has_words(text) or bool(MONGOLIAN_DIGITS_PATTERN.search(text))

    def _is_too_long(self, segment: Segment) -> bool:
        model = self.model
        if len(segment.spans) > _MAX_SPANS_PER_SEGMENT:
            return True
        masked_text = mask_segment(model, segment).text
        if len(masked_text) > _MAX_CHARACTERS_PER_TOKEN * model.max_source_length:
            return True
        return len(model.tokenize_source(masked_text)) > model.max_source_length

    def _segment_part(self, part: Segment, is_raw: bool) -> list[Segment]:
        if part.is_copied or self.script_adapter.is_unreadable(part.text):
            return [replace(part, is_copied=True)]
        return segment_text(part.text, self.model.direction, self._is_too_long, is_raw)

    def _translate_protected(
        self, segment_lists: Sequence[Sequence[Segment]], options: DecodingOptions
    ) -> list[TextTranslation]:
        results = decode_segments(self.model, list(chain(*segment_lists)), options)
        piece_lists = concatenate_groups(results, segment_lists)
        # The model's translation of a term alone helps to find that term in a sentence.
        terms = sorted({term.source for piece in chain(*piece_lists) for term in piece.terms})
        term_config = replace(options.config, nbest=1, on_progress=None)
        term_outputs = translate_raw(self.model, [[Segment(term)] for term in terms], term_config)
        term_translations = {
            term: output.nbest[0].text for term, output in zip(terms, term_outputs, strict=True)
        }
        direction = self.model.direction
        return [
            assemble_translation(pieces, term_translations, direction) for pieces in piece_lists
        ]

    def _flag_untranslated(
        self, text: str, segments: Sequence[Segment], translation: TextTranslation
    ) -> TextTranslation:
        """Flag `translation` if words were copied. If all of `text` was, return it as typed."""
        if not any(s.is_copied and not s.is_stored and self._has_words(s.text) for s in segments):
            return translation
        is_changed = translation.search_results or any(segment.is_stored for segment in segments)
        nbest = translation.nbest if is_changed else [ScoredTranslation(text, 0.0)]
        return replace(translation, nbest=nbest, flags=translation.flags | {Flag.UNTRANSLATED})

    def _convert_parts(
        self, parts: Sequence[Segment], memory: TranslationMemory | None
    ) -> list[list[Segment]]:
        """Convert each part that is not copied to the model's script, and look it up in that."""
        sources = iter(
            self.script_adapter.convert_sources([p.text for p in parts if not p.is_copied])
        )
        part_lists = []
        for part in parts:
            if part.is_copied or (source := next(sources)) == part.text:
                part_lists.append([part])
            else:
                part_lists.append(memory.split_stored(source) if memory else [Segment(source)])
        return part_lists

    def translate_texts(
        self, texts: Sequence[str], options: DecodingOptions
    ) -> list[TextTranslation]:
        """Translate each of the plain `texts`."""
        memory = options.memory
        sources = [normalize_source(text, self.model.direction) for text in texts]
        typed_lists = [memory.split_stored(s) if memory else [Segment(s)] for s in sources]
        part_lists = concatenate_groups(
            self._convert_parts(list(chain(*typed_lists)), memory), typed_lists
        )
        segment_lists = [
            [segment for part in parts for segment in self._segment_part(part, options.is_raw)]
            for parts in part_lists
        ]
        translations = (
            translate_raw(self.model, segment_lists, options.config)
            if options.is_raw
            else self._translate_protected(segment_lists, options)
        )
        translations = list(
            map(self._flag_untranslated, texts, segment_lists, translations, strict=True)
        )
        if not (memory and options.should_suggest):
            return translations
        return [
            _add_suggestion(translation, memory, typed_parts + parts)
            for translation, typed_parts, parts in zip(
                translations, typed_lists, part_lists, strict=True
            )
        ]
