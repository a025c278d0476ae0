"""Patches for checkpoint loading."""

import io
import pickle
from contextvars import ContextVar
from typing import Any

import torch
from fairseq import checkpoint_utils, models
from fairseq.file_io import PathManager

from fairseq_syntax.checkpoints.config_validation import find_unsafe_setting
from fairseq_syntax.checkpoints.manifest import CONVERSION_TASK, TRANSLATION_TASK
from fairseq_syntax.checkpoints.serialization import (
    get_inference_weights,
    is_legacy_hydra_config,
    read_checkpoint_state,
    translate_load_errors,
)
from fairseq_syntax.checkpoints.unpickling import unpickle_safely
from fairseq_syntax.errors import InputError
from fairseq_syntax.fairseq_patches.patching import Function, patch_function

_ensemble_plugin_paths: ContextVar[list[str] | None] = ContextVar("plugin_paths", default=None)
"""The plugin checkpoints read so far for the ensemble being loaded, or None outside such a load."""


def require_loadable_checkpoints(config: Any, task_state: Any) -> None:
    """Reject a run whose checkpoints would be unsafe to load because of `config` or `task_state`.

    This is checked before training, so that no training time is lost.
    """
    unsafe_content = find_unsafe_setting(config)
    buffer = io.BytesIO()
    try:
        torch.save([config, task_state], buffer)
        unpickle_safely(lambda: torch.load(io.BytesIO(buffer.getvalue()), weights_only=True))
    except pickle.PickleError, AttributeError:
        unsafe_content = "Python objects in its flags or its task's state"
    if unsafe_content:
        raise InputError(
            f"this run has {unsafe_content}, so its checkpoints would not be safe to load. "
            "Change the configuration, or train without this plugin"
        )


@patch_function(checkpoint_utils, "load_checkpoint_to_cpu")
def _load_checkpoint_safely(original_function: Function, path: str, *args: Any) -> dict[str, Any]:
    """Load the checkpoint at `path`. Raise `InputError` if it is corrupt or could execute code."""
    local_path = PathManager.get_local_path(path)
    saved_model_config = (read_checkpoint_state(local_path).get("cfg") or {}).get("model")
    with translate_load_errors(local_path):
        state = unpickle_safely(lambda: original_function(path, *args))
    config = state["cfg"]
    if isinstance(saved_model_config, dict) and is_legacy_hydra_config(saved_model_config):
        config.model = {"_name": saved_model_config["_name"]}
    # fairseq would reload the pretrained embeddings from their path on the training machine.
    for flag_name in ("encoder_embed_path", "decoder_embed_path"):
        if getattr(config.model, flag_name, None):
            setattr(config.model, flag_name, None)
    plugin_paths = _ensemble_plugin_paths.get()
    task_name = getattr(config.task, "_name", None)
    if plugin_paths is not None and task_name in (TRANSLATION_TASK, CONVERSION_TASK):
        plugin_paths.append(path)
        state["model"] = get_inference_weights(state)  # fairseq saves EMA weights but ignores them
    return state


@patch_function(models, "build_model")
def _require_registered_model(original_function: Function, config: Any, *args: Any) -> Any:
    """Raise `InputError` for an unregistered architecture, on which fairseq raises IndexError.

    A checkpoint stores the ``--user-dir`` of its training run, but that must never be imported.
    """
    arch = getattr(config, "_name", None) or getattr(config, "arch", None)
    if arch and arch not in models.ARCH_MODEL_REGISTRY | models.MODEL_DATACLASS_REGISTRY:
        raise InputError(
            f"the architecture {arch!r} is not registered by fairseq or this plugin. Pass "
            "--user-dir with the directory that registers it; in Python, import that package first"
        )
    return original_function(config, *args)


@patch_function(checkpoint_utils, "load_model_ensemble_and_task")
def _load_ensemble(original_function: Function, *args: Any) -> Any:
    """Load an ensemble, and raise `InputError` if a plugin model does not match the dictionaries.

    For a model of another task or vocabulary, fairseq prints a traceback that lists every tensor.
    """
    plugin_paths: list[str] = []
    try:
        with _ensemble_plugin_paths.set(plugin_paths):
            return original_function(*args)
    except RuntimeError as error:
        if not plugin_paths or "loading state_dict" not in str(error):
            raise
        raise InputError(
            f"the weights in {plugin_paths[-1]} do not match the dictionaries of the data"
        ) from None
