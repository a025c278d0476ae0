"""The check that a resumed run has the same corpus and hyperparameters as its checkpoint."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fairseq_syntax.checkpoints.serialization import (
    get_effective_batch_size,
    get_section_flags,
    read_checkpoint_state,
)
from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.config import format_flag

CORPUS_FINGERPRINT_KEY = "corpus_fingerprint"
"""The key of the corpus fingerprint in a checkpoint's `extra_state`."""

_FULLY_COMPARED_SECTIONS = ("criterion", "optimizer", "lr_scheduler")
_COMPARED_FLAGS_BY_SECTION = {
    "common": ("seed",),
    "dataset": ("train_subset", "valid_subset"),
    "optimization": ("lr", "clip_norm", "sentence_avg"),
    "checkpoint": ("best_checkpoint_metric", "maximize_best_checkpoint_metric"),
    "ema": ("store_ema", "ema_decay"),
    "task": (
        "source_lang",
        "target_lang",
        "piece_sampling",
        "spelling_noise",
        "shuffle_trees",
        "plain_layers",
    ),
}
_IGNORED_FLAGS = {
    "max_epoch",
    "max_update",
    "report_accuracy",
    "checkpoint_activations",
    "encoder_embed_path",
    "decoder_embed_path",
    "use_old_adam",
    "total_num_update",
}


def _iter_compared_flags(config: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each flag in `config` that must not change on resuming."""
    # A section that is a Namespace holds every flag of the command, including other sections'.
    other_section_flags = {
        flag_name
        for section, flags in config.items()
        if isinstance(flags, Mapping) and section not in _FULLY_COMPARED_SECTIONS
        for flag_name in flags
    }
    for section in ("model", *_FULLY_COMPARED_SECTIONS):
        flags = get_section_flags(config[section])
        yield ("arch", flags.get("arch")) if section == "model" else (section, flags.get("_name"))
        for flag_name in sorted(flags.keys() - other_section_flags - _IGNORED_FLAGS):
            yield flag_name, flags[flag_name]
    yield from get_effective_batch_size(config).items()
    for section, flag_names in _COMPARED_FLAGS_BY_SECTION.items():
        flags = get_section_flags(config[section])
        yield from ((flag_name, flags[flag_name]) for flag_name in flag_names if flag_name in flags)


def require_same_run(
    checkpoint_path: Path, config: Mapping[str, Any], corpus_fingerprint: str | None
) -> None:
    """Raise `InputError` if `config` or `corpus_fingerprint` conflicts with the checkpoint's.

    Extending a run or moving it to another machine is allowed. A flag that is missing on either
    side is not compared.
    """
    state = read_checkpoint_state(checkpoint_path)
    hint = f"choose another --save-dir, or pass --restore-file {checkpoint_path} to resume anyway"
    saved_fingerprint = state.get("extra_state", {}).get(CORPUS_FINGERPRINT_KEY)
    if corpus_fingerprint and saved_fingerprint not in (None, corpus_fingerprint):
        raise InputError(f"{checkpoint_path} was trained on another corpus; {hint}")
    saved_flags = dict(_iter_compared_flags(state["cfg"]))
    for flag_name, value in _iter_compared_flags(config):
        if saved_flags.get(flag_name, value) != value:
            raise InputError(
                f"{checkpoint_path} was trained with another recipe: it has "
                f"{format_flag(flag_name)} {saved_flags[flag_name]}, and this run has {value}; "
                f"{hint}"
            )
