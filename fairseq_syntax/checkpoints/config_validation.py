"""Detection of the config values that fairseq would execute as code."""

import ast
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import regex

EVALUATED_SETTING_NAME = regex.compile(
    r"\w*(?:xformers_att_config|_betas|_cutoff|_attention)|pipeline_\w*(?:balance|devices)"
    r"|(?:override_)?encoder_layers|decoder_layers|conv_(?:feature|aggregator)_layers"
    r"|left_pad_(?:source|target)|adafactor_eps|character_filters|downsample"
    r"|feature_encoder_spec|pretrained|project_input|wer_args"
)
"""The settings that fairseq passes to `eval`. A test compares this with fairseq's source."""

_SAFE_NODE_TYPES = (
    ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Load | ast.UnaryOp | ast.USub | ast.UAdd
) | (ast.BinOp | ast.Add | ast.Mult)  # for fconv's layer specifications: "[(512, 3)] * 20"

# An OmegaConf resolver can build any setting from a string.
_RESOLVER_PATTERN = regex.compile(r"\$\{(?![\w.]+\})")

# These tasks run scripts, or pass the lines of data files to `eval`.
_UNSAFE_TASK_PATTERN = regex.compile("speech|audio")


def _is_safe_to_evaluate(value: Any) -> bool:
    """Return whether `value` is None, a number, or a string with a literal or a bare name."""
    if not isinstance(value, str):  # an allowlist, because `eval` also accepts bytes
        return value is None or isinstance(value, int | float)
    try:
        expression = ast.parse(value.strip() or "None", mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return False
    return isinstance(expression, ast.Name) or all(
        isinstance(node, _SAFE_NODE_TYPES) for node in ast.walk(expression)
    )


def _iter_leaf_values(
    node: Any, key_path: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield `(key_path, value)` for each leaf of a nested config. List indices are not keys."""
    if isinstance(node, Namespace | Mapping):
        for key, child in (vars(node) if isinstance(node, Namespace) else node).items():
            yield from _iter_leaf_values(child, (*key_path, str(key)))
    elif isinstance(node, list | tuple):
        for child in node:
            yield from _iter_leaf_values(child, key_path)
    else:
        yield key_path, node


def find_unsafe_setting(config: Any) -> str | None:
    """Describe the first setting in `config`, at any depth, that could make fairseq run code."""
    for (*_, section, name), value in _iter_leaf_values(config, ("", "")):
        if EVALUATED_SETTING_NAME.fullmatch(name) and not _is_safe_to_evaluate(value):
            return f"code in the setting {name}"
        if isinstance(value, str) and _RESOLVER_PATTERN.search(value):
            return f"an OmegaConf resolver in the setting {name}"
        is_task_name = name == "task" or (section, name) == ("task", "_name")
        if is_task_name and (_UNSAFE_TASK_PATTERN.search(str(value)) or "$" in str(value)):
            return f"the task {value}, which may run code from its files"
        if name == "load_pretrained_decoder_from" and value:
            return f"the setting {name}, whose file fairseq unpickles"
    return None
