"""Serialization of inspected lines into the JSON that pages/inspect.js reads."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import regex
import torch
from torch import Tensor

from fairseq_syntax.conversion.line_tokenizer import romanize_line
from fairseq_syntax.modules.syntax_matrices import build_decoder_syntax_matrix
from fairseq_syntax.mongolian.joiners import MVS, NNBSP, ZWJ
from fairseq_syntax.mongolian.morphology.suffixes import SUFFIX_PATTERN
from fairseq_syntax.mongolian.romanization import to_latin
from fairseq_syntax.reports.attention_recorder import AttentionRecording
from fairseq_syntax.reports.inspector import (
    MAX_DISPLAYED_TOKENS,
    InspectedChunk,
    InspectedLine,
    Inspector,
)
from fairseq_syntax.syntax.parser import Parser
from fairseq_syntax.syntax.tree import Tree
from fairseq_syntax.text import chinese
from fairseq_syntax.text.scripts import TRADITIONAL, detect_first_script
from fairseq_syntax.text.unicode import SPACE_SYMBOL

JsonObject = dict[str, Any]


def _encode_tensor(tensor: Tensor | None, is_probability: bool = True) -> JsonObject | None:
    """Quantize `tensor`, [layers, heads, query, key], to 8 bits, then deflate and Base64-encode.

    The 256 levels span 0 to 1 if `is_probability`, and otherwise the range of `tensor`.
    """
    if tensor is None:
        return None
    min_value, max_value = (0.0, 1.0) if is_probability else map(float, tensor.aminmax())
    levels = ((tensor - min_value) * (255 / (max_value - min_value or 1))).round().to(torch.uint8)
    # Quantized weights have runs of one value, and few other repeated sequences.
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    deflated_bytes = compressor.compress(levels.numpy().tobytes()) + compressor.flush()
    return {
        "shape": list(tensor.shape),
        "low": min_value,
        "high": max_value,
        "bytes": base64.b64encode(deflated_bytes).decode(),
    }


def _format_token_label(text_before: str, text: str, text_after: str) -> str:
    """Add zero-width joiners to a Traditional subword, to keep its glyph forms in isolation.

    `text_before` and `text_after` are the rest of the word. Letters do not join across an MVS.
    """
    prefix = ZWJ if text_before and MVS not in (text_before[-1], text[:1]) else ""
    suffix = ZWJ if text_after and MVS not in (text[-1:], text_after[0]) else ""
    return prefix + text + suffix


def _serialize_source_tokens(chunk: InspectedChunk) -> Iterator[JsonObject]:
    """Yield an object for each source token. Its `label` is for display outside its word."""
    for word_index, (tokens, word) in enumerate(zip(chunk.words, chunk.induced_tree, strict=True)):
        is_traditional = detect_first_script(word.text) == TRADITIONAL
        separator = NNBSP if regex.fullmatch(SUFFIX_PATTERN, word.text) else " "
        subwords = [token.replace(SPACE_SYMBOL, "") for token in tokens]
        for index, text in enumerate(subwords):
            text_before, text_after = "".join(subwords[:index]), "".join(subwords[index + 1 :])
            label = _format_token_label(text_before, text, text_after) if is_traditional else text
            if separator == NNBSP and not text_before:
                label = NNBSP + label
            yield {
                "text": text,
                "separator": separator if word_index > 0 and index == 0 else "",
                "label": label if text else SPACE_SYMBOL,
                "romanization": (
                    to_latin(text)
                    if is_traditional and text.startswith(MVS)
                    else romanize_line(text)
                ),
                "wordNumber": word_index + 1,
            }


def _serialize_target(
    tokens: Sequence[str], recording: AttentionRecording, tree: Tree | None
) -> JsonObject:
    """Serialize a translation or a reference, with its MMHDPA weights, `tree` and matrix DP."""
    dp = None
    if tree is not None:
        dp = build_decoder_syntax_matrix(torch.tensor([[*tree, (0, 0)]]), "both", "input")[None]
    return {
        "tokens": tokens,
        "mmhdpa": _encode_tensor(recording.mmhdpa),
        "tree": tree,
        "dp": _encode_tensor(dp),
    }


def _round_scores(scored_texts: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    return [(text, round(score, 3)) for text, score in scored_texts]


def _serialize_chunk(chunk: InspectedChunk, target_tree: Tree | None) -> JsonObject:
    return {
        "sourceTokens": list(_serialize_source_tokens(chunk)),
        "isVertical": any(
            detect_first_script(word.text) == TRADITIONAL for word in chunk.induced_tree
        ),
        "inducedHeads": [word.head for word in chunk.induced_tree],
        "tokenProbabilities": [round(probability, 3) for probability in chunk.token_probabilities],
        "topTokens": list(map(_round_scores, chunk.top_tokens)),
        "hypotheses": _round_scores(chunk.hypotheses),
        "cross": _encode_tensor(chunk.recording.cross),
        "encoder": _encode_tensor(chunk.recording.encoder),
        "withoutM": _encode_tensor(chunk.recording.without_m),
        "m": _encode_tensor(chunk.recording.m, is_probability=False),
        "target": _serialize_target(chunk.target_tokens, chunk.recording, target_tree),
    }


def _parse_lines(parser: Parser | None, lines: list[str]) -> list[Tree | None]:
    """Return each line's tree, or None if the line is empty, too long to display or not parsed."""
    parse_mask = [0 < len(line) <= MAX_DISPLAYED_TOKENS for line in lines]
    trees = iter(list(parser.parse(lines, parse_mask)) if parser else [])
    return [next(trees, None) if should_parse else None for should_parse in parse_mask]


def serialize_line(line: InspectedLine, parser: Parser | None) -> JsonObject:
    """Serialize `line`. `parser` parses the model's translation of each chunk."""
    targets = ["".join(chunk.target_tokens).replace(SPACE_SYMBOL, " ") for chunk in line.chunks]
    return {
        "rawText": line.raw_text,
        "isVertical": detect_first_script(line.raw_text) == TRADITIONAL,
        "translation": line.translation,
        "warning": line.warning,
        "chunks": list(
            map(_serialize_chunk, line.chunks, _parse_lines(parser, targets), strict=True)
        ),
    }


def serialize_references(
    inspector: Inspector, references: Sequence[str], parser: Parser | None
) -> Iterator[JsonObject]:
    """Serialize each of `references`, truncated to MAX_DISPLAYED_TOKENS characters."""
    lines = list(map(chinese.normalize_text, references))
    for line, tree in zip(lines, _parse_lines(parser, lines), strict=True):
        tokens = chinese.tokenize_text(line[:MAX_DISPLAYED_TOKENS])
        yield _serialize_target(tokens, inspector.record_target_attention(tokens), tree)
