"""SubRip (.srt) subtitle documents."""

import re
from bisect import bisect_right
from datetime import timedelta
from itertools import accumulate, chain, groupby, pairwise

import srt

from fairseq_syntax.documents.inline_markup import TAG_PATTERN
from fairseq_syntax.documents.projection import snap_to_word_end
from fairseq_syntax.documents.segments import Document, TextRun, find_line_numbers, splice_outputs
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.documents.tags import TagCollector
from fairseq_syntax.errors import InputError
from fairseq_syntax.text.sentences import find_final_terminator

_MARKUP_PATTERN = re.compile(rf"{TAG_PATTERN}|(?P<code>\{{\\[^{{}}]*+\}})")
_TOKEN_PATTERN = re.compile(rf"{_MARKUP_PATTERN.pattern}|(?P<text>.[^<{{]*+)")
_CHINESE_SPACE_PATTERN = re.compile(r"(?<=[\u3000-\u9fff，]) | (?=[\u3000-\u9fff，！？])")
_MAX_SENTENCE_CUES, _MAX_PAUSE = 5, timedelta(seconds=3)
# The srt parser takes quadratic time on long runs of whitespace or digits.
_LONG_RUN_PATTERN = re.compile(r"\s{1000}|\d{1000}")


def _read_line(collector: TagCollector, text: str, start: int, end: int) -> None:
    for token in _TOKEN_PATTERN.finditer(text, start, end):
        if token["tag"]:
            collector.add_tag(token["tag"].lower(), is_end_tag=bool(token["end_slash"]))
        elif token["code"]:
            collector.add_anchor()
        else:
            collector.add_text_span(token[0], *token.span())
    collector.add_line_break(is_soft_wrap=True)


def _find_continued_cues(subtitles: list[srt.Subtitle]) -> list[bool]:
    """Return whether the sentence of each cue continues in the next one.

    Subtitles in a script without capitals often have no punctuation either, so there a sentence
    must reach a terminator within `_MAX_SENTENCE_CUES`.
    """
    texts = [_MARKUP_PATTERN.sub("", subtitle.content).strip() for subtitle in subtitles]
    is_continued = [False] * len(subtitles)
    start = 0
    for index, text in enumerate(texts):
        next_text = texts[index + 1] if index + 1 < len(texts) else ""
        is_terminated = find_final_terminator(text, "…᠁") is not None
        if (
            text
            and not is_terminated
            and next_text[:1].isalnum()
            and (not next_text[0].isupper() or text.endswith(","))
            and timedelta(0) <= subtitles[index + 1].start - subtitles[index].start
            and subtitles[index + 1].start - subtitles[index].end <= _MAX_PAUSE
        ):
            continue
        is_cased = texts[start][:1].isupper() and all(
            cue_text[:1].islower() for cue_text in texts[start + 1 : index + 1]
        )
        if (is_terminated or is_cased) and index - start < _MAX_SENTENCE_CUES:
            is_continued[start:index] = [True] * (index - start)
        start = index + 1
    return is_continued


def _fill_empty_cues(cues: list[list[TextRun]]) -> None:
    """Divide a sentence by the lengths of its source cues, if one of them received no word."""
    outputs = ["".join(run.final_text for run in runs) for runs in cues]
    if len(cues) < 2 or all(any(map(str.isalnum, output)) for output in outputs):
        return
    sentence = "".join(
        f" {run.final_text}" if run.starts_line else run.final_text for run in chain(*cues)
    )
    sentence = _CHINESE_SPACE_PATTERN.sub("", " ".join(sentence.split()))
    lengths = list(accumulate(sum(len(run.text) for run in runs) for runs in cues))
    ends = [snap_to_word_end(sentence, len(sentence) * n // lengths[-1]) for n in lengths]
    parts = [sentence[start:end].strip() for start, end in pairwise([0, *ends])]
    if not all(any(map(str.isalnum, part)) for part in parts):
        parts = [sentence] * len(cues)  # It is too short to divide, and stays on the screen.
    for runs, part in zip(cues, parts, strict=True):
        for run in runs:
            run.output = part if run is runs[0] else ""


def read_subtitles(source: SourceDocument) -> Document:
    text, collector, offset = source.decode_text(), TagCollector(), 0
    if long_run := _LONG_RUN_PATTERN.search(text):
        raise InputError(
            f"{source.format_location(text, long_run.start())}: not a subtitle file: found 1,000 "
            "consecutive whitespace characters or digits"
        )
    normalized_text = re.sub(r"\r\n?", "\n", text)
    try:
        subtitles = list(srt.parse(normalized_text))
    except srt.SRTParseError as error:
        location = source.format_location(normalized_text, error.expected_start)
        raise InputError(f"{location}: expected a subtitle's number and timestamps") from None
    except ValueError, OverflowError:
        raise InputError(f"{source.name}: a subtitle has an invalid timestamp") from None
    cue_offsets = []
    for subtitle, is_continued in zip(subtitles, _find_continued_cues(subtitles), strict=True):
        # Skip to the end of the timestamp line, which contains "-->".
        offset = max(offset, text.find(">", offset))
        offset += len(re.split(r"[\r\n]", text[offset : offset + 1000], maxsplit=1)[0])
        cue_offsets.append(offset)
        for line in filter(None, subtitle.content.split("\n")):
            offset = text.index(line, offset) + len(line)
            _read_line(collector, text, offset - len(line), offset)
        if not is_continued:
            collector.end_segment()

    def render_document() -> bytes:
        for segment in collector.segments:
            cues = groupby(segment, lambda run: bisect_right(cue_offsets, run.location[0]))
            _fill_empty_cues([list(runs) for _, runs in cues])
        for run in chain.from_iterable(collector.segments):
            start, end = run.location
            # An empty line would end the subtitle, so the preceding line break is removed too.
            if run.output == "" and text[start - 1] in "\r\n" and text[end : end + 1] in "\r\n":
                run.location = start - (2 if text.endswith("\r\n", 0, start) else 1), end
        return source.encode_utf8(splice_outputs(text, collector.segments))

    return Document(
        collector.segments, render_document, find_line_numbers(text, collector.segments)
    )
