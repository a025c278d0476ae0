"""Markdown: CommonMark with tables and strikethrough. A changed paragraph becomes one line."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import chain, pairwise
from operator import itemgetter

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from fairseq_syntax.documents.html.skeleton import Skeleton
from fairseq_syntax.documents.segments import Document, Segment, find_line_numbers, splice_outputs
from fairseq_syntax.documents.source import SourceDocument
from fairseq_syntax.documents.tags import escape_html
from fairseq_syntax.errors import InputError

InlineRule = Callable[[StateInline, bool], bool]

_FRONT_MATTER_PATTERN = regex.compile(r"(?s)(---|\+\+\+) *\R\S[^\r\n:=]*+[:=].*?[\r\n]\1 *\R")
# The syntax of other dialects: footnotes, task lists, alerts, math, templates and heading ids.
_EXTENSION_SYNTAX_PATTERN = regex.compile(
    r"\[[\^!][^][]*+\]:?|^\[[ xX]\] |\$\$?[^$\s][^$]*+(?<!\s)\$\$?(?!\d)|\{[{%#][^{}]*+\}\}?"
)
_BARE_ADDRESS = (
    r"""(?:https?://|www\.)[^\s<>()\[\]|"`\p{Han}，。；：！？、（）]*[[\p{L}\d/]--\p{Han}]"""
    r"|(?<![\w.+-])[A-Za-z\d][A-Za-z\d_.+-]*+@[A-Za-z\d][A-Za-z\d_.-]*[A-Za-z]"
)
_BARE_ADDRESS_PATTERN = regex.compile(_BARE_ADDRESS, regex.V1)
# A renderer extends a bare URL to the next space.
_UNSPACED_URL_PATTERN = regex.compile(
    rf"(?V1)(?=https?://|www\.)(?>{_BARE_ADDRESS})(*SKIP)(?=[\p{{Han}}，。；：！？、（）])"
)
# The parser reads noncharacters in place of the delimiters inside a bare URL.
_DELIMITERS, _HIDDEN_DELIMITERS = "_*~", "\ufdd0\ufdd1\ufdd2"
_HIDING_TABLE = str.maketrans(_DELIMITERS, _HIDDEN_DELIMITERS)
_RESTORING_TABLE = str.maketrans(_HIDDEN_DELIMITERS, _DELIMITERS)
_MAX_NESTING_LEVEL = 128
_METACHARACTER_PATTERN = regex.compile(
    rf"(?V1)(?:{_BARE_ADDRESS})(*SKIP)(*FAIL)|"
    r"[\\`*\[\]|]|<(?! )|&(?=#?\w+;)|~(?=~)|(?<![^\W_])_|_(?![^\W_])"
)
_BLOCK_MARKER_PATTERN = regex.compile(r"^(?=[#>]|[-+=]+(?: |$))|(?<=^\d{1,9})(?=[.)](?: |$))")
_PAIRED_TOKEN_TYPES = {"em", "strong", "s", "link"}


def _record_end_offset(rule: InlineRule) -> InlineRule:
    """Wrap `rule` so that it stores the end offset of its last token in `meta["end"]`."""

    def apply_rule(state: StateInline, is_silent: bool) -> bool:
        token_count, has_matched = len(state.tokens), rule(state, is_silent)
        if has_matched and len(state.tokens) > token_count:
            state.tokens[-1].meta["end"] = state.pos
        return has_matched

    return apply_rule


def _create_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING_LEVEL})
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.enable(["table", "strikethrough"]).disable(["text_join", "footnote_ref"])
    for name in ("link", "image", "autolink", "html_inline", "newline", "escape", "entity"):
        parser.inline.ruler.at(name, _record_end_offset(getattr(rules_inline, name)))
    parser.inline.ruler.at("backticks", _record_end_offset(rules_inline.backtick))
    return parser


def _format_tag(tag: str, nesting: int) -> str:
    return f"<{tag}>" if nesting > 0 else f"</{tag}>"


class _MarkdownReader:
    """The segments of a Markdown text, with the offsets of their runs.

    markdown-it reports line numbers but no offsets, so each block's content is searched for in
    the text, starting at the block's first line. The blocks form one HTML skeleton, in which
    embedded tags have the effect that they have in the rendered page.
    """

    def __init__(self, text: str, input_name: str) -> None:
        self._text = text = _BARE_ADDRESS_PATTERN.sub(lambda m: m[0].translate(_HIDING_TABLE), text)
        self._skeleton, self._search_offset = Skeleton(), 0
        self.link_labels: dict[int, str] = {}
        """The label of each `[label]` or `[label][]` link, by the offset where the label ends."""
        self.html_spans: list[tuple[int, int]] = []
        """The offsets of each HTML block."""
        front_matter = _FRONT_MATTER_PATTERN.match(text)
        body_start = front_matter.end() if front_matter else 0
        line_breaks = regex.finditer(r"\r\n?|\n", text, pos=body_start)
        line_offsets = [body_start, *(match.end() for match in line_breaks), len(text)]
        for token in _create_parser().parse(text[body_start:]):
            if token.map:
                self._search_offset = max(self._search_offset, line_offsets[token.map[0]])
            if token.level >= _MAX_NESTING_LEVEL - 1:  # The parser skips the rest of the file.
                line_number = text.count("\n", 0, self._search_offset) + 1
                raise InputError(f"{input_name}:{line_number}: lists or quotations nest too deeply")
            if token.map and token.type == "html_block":
                self.html_spans.append((line_offsets[token.map[0]], line_offsets[token.map[1]]))
                self._skeleton.add_html(token.content, self._create_offset_mapper(token.content))
                self._skeleton.add_markup("<hr>")
            elif token.children:
                self._read_inline_tokens(token)
            elif token.tag and token.nesting:
                self._skeleton.add_markup(_format_tag(token.tag, token.nesting))
        self.segments = self._skeleton.collect_segments()
        for run in chain.from_iterable(self.segments):
            run.text = run.text.translate(_RESTORING_TABLE)

    def _create_offset_mapper(self, content: str) -> Callable[[int], int]:
        """Locate `content` in the text, and return a function from content to text offsets."""
        content_starts, offset_shifts = [], []
        for match in regex.finditer(r"[^\s|][^\n|]*+", content):
            self._search_offset = self._text.index(match[0], self._search_offset) + len(match[0])
            content_starts.append(match.start())
            offset_shifts.append(self._search_offset - match.end())
        return lambda offset: (
            offset + offset_shifts[max(0, bisect_right(content_starts, offset) - 1)]
            if content_starts
            else self._search_offset
        )

    def _read_inline_tokens(self, block: Token) -> None:
        """Report the children of `block` to the skeleton. Offsets refer to `block.content`."""
        content, skeleton = block.content, self._skeleton
        offset, link_start, is_in_autolink = 0, 0, False
        to_text_offset = self._create_offset_mapper(content)

        def add_text(text: str, start: int, end: int) -> None:
            if end > start:
                skeleton.add_text(text, to_text_offset(start), to_text_offset(end - 1) + 1)

        for token in block.children or ():
            end = token.meta.get("end", offset)
            base_type, _, type_suffix = token.type.partition("_")
            if token.markup == "autolink" and base_type == "link":
                is_in_autolink = type_suffix == "open"
                skeleton.add_markup("<img>")
            elif token.type == "text" and not is_in_autolink:
                offset = content.index(token.content, offset)
                end = offset + len(token.content)
                for extension in _EXTENSION_SYNTAX_PATTERN.finditer(content, offset, end):
                    add_text(content[offset : extension.start()], offset, extension.start())
                    skeleton.add_markup("<img>")
                    offset = extension.end()
                add_text(content[offset:end], offset, end)
            elif token.type == "text_special":
                add_text(token.content, end - len(token.markup), end)
            elif base_type == "softbreak":
                skeleton.add_text(" ", to_text_offset(offset - 1) + 1, to_text_offset(end))
            elif base_type == "hardbreak":
                skeleton.add_markup("<br>")
            elif base_type in _PAIRED_TOKEN_TYPES and type_suffix == "open":
                skeleton.add_markup(_format_tag(token.tag, token.nesting))
                end = content.index(token.markup or "[", offset) + len(token.markup or "[")
                link_start = end if base_type == "link" else link_start
            elif base_type in _PAIRED_TOKEN_TYPES:
                skeleton.add_markup(_format_tag(token.tag, token.nesting))
                if base_type != "link":
                    end = content.index(token.markup, offset) + len(token.markup)
                elif content[offset:end] in ("]", "][]"):
                    label = (
                        content[link_start:offset].replace("\n", " ").translate(_RESTORING_TABLE)
                    )
                    self.link_labels[to_text_offset(offset)] = label
            elif base_type == "html":
                skeleton.add_markup("<!---->" if token.content[1] in "!?" else token.content)
            else:
                skeleton.add_markup("<img>")
            offset = end


def _add_spaces_around_emphasis(text: str, segment: Segment) -> None:
    """Add a space outside an emphasis delimiter that CommonMark would not recognize without one.

    Chinese output has no spaces between words.
    """
    for left_run, right_run in pairwise(run for run in segment if run.output):
        delimiter = regex.search(
            r"[*_~]+$|^[*_~]+", text[left_run.location[1] : right_run.location[0]]
        )
        left_text, right_text = str(left_run.output), str(right_run.output)
        has_space = left_text[-1].isspace() or right_text[0].isspace()
        if delimiter and left_run.style != right_run.style and not has_space:
            is_opening = len(str(right_run.style)) > len(str(left_run.style))
            inner_character = right_text[0] if is_opening else left_text[-1]
            outer_character = left_text[-1] if is_opening else right_text[0]
            if outer_character.isalnum() and ("_" in delimiter[0] or not inner_character.isalnum()):
                left_run.output = left_text + " " if is_opening else left_text
                right_run.output = right_text if is_opening else " " + right_text


def read_markdown(source: SourceDocument) -> Document:
    text = source.decode_text()
    reader = _MarkdownReader(text, source.name)

    def render_document() -> bytes:
        for segment in reader.segments:
            offset = segment[0].location[0]
            index = bisect_right(reader.html_spans, offset, key=itemgetter(0))
            is_html = index > 0 and offset < reader.html_spans[index - 1][1]
            if not is_html:
                _add_spaces_around_emphasis(text, segment)
            for run in segment:
                if run.output and is_html:
                    run.output = escape_html(run.output)
                elif run.output:
                    run.output = _UNSPACED_URL_PATTERN.sub(r"\g<0> ", run.output)
                    run.output = _METACHARACTER_PATTERN.sub(r"\\\g<0>", run.output)
                    if run is segment[0] or run.starts_line:
                        run.output = _BLOCK_MARKER_PATTERN.sub(r"\\", run.output)
                start, end = run.location
                # `[label]` becomes `[output][label]`, so that the link keeps its target.
                if run.output is not None and (label := reader.link_labels.get(end)):
                    run.output += f"][{label}"
                    run.location = start, (end + len("][") if text.startswith("][]", end) else end)
        return source.encode_utf8(splice_outputs(text, reader.segments))

    segments = reader.segments
    return Document(segments, render_document, find_line_numbers(text, segments))
