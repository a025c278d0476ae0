"""Patches that make the hub interface from `from_pretrained` use the task's tokenizer."""

from typing import Any

import torch
from fairseq.hub_utils import GeneratorHubInterface

from fairseq_syntax.fairseq_patches.patching import Function, PluginTaskMarker, patch_function


def _uses_task_tokenizer(hub: Any) -> bool:
    """Return whether `hub` has a plugin task, and no `tokenizer` or `bpe` from the user."""
    return isinstance(hub.task, PluginTaskMarker) and hub.tokenizer is None and hub.bpe is None


@patch_function(GeneratorHubInterface, "encode")
def _encode_line(original_function: Function, hub: Any, line: str) -> torch.Tensor:
    if _uses_task_tokenizer(hub):
        return torch.tensor(hub.task.encode_source_line(line))
    return original_function(hub, line)


@patch_function(GeneratorHubInterface, "decode")
def _decode_ids(original_function: Function, hub: Any, token_ids: torch.Tensor) -> str:
    tokens = original_function(hub, token_ids)
    return hub.task.tokenizer.decode(tokens) if _uses_task_tokenizer(hub) else tokens


@patch_function(GeneratorHubInterface, "sample")
def _translate_lines(
    original_function: Function, hub: Any, lines: Any, beam: int, verbose: bool, **kwargs: Any
) -> Any:
    """Translate `lines` with the task's `Translator`. `hub.translate` also calls `hub.sample`."""
    if isinstance(lines, str) or not (_uses_task_tokenizer(hub) and hub.task.can_translate_lines):
        return original_function(hub, lines, beam, verbose, **kwargs)
    return hub.task.translate_lines(hub, lines, beam, kwargs | {"verbose": verbose})
