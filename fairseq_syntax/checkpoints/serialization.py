"""Reading of untrusted checkpoints, and writing of checkpoints."""

import pickle
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import regex
import torch
from torch import nn

from fairseq_syntax.checkpoints.config_validation import find_unsafe_setting
from fairseq_syntax.checkpoints.unpickling import unpickle_safely
from fairseq_syntax.errors import InputError

# Exact names, because a user-defined model may have a similar name and the same parameters.
_PLUGIN_TRANSFORMER_PATTERN = regex.compile(
    r"conversion_transformer|syntax_transformer(_(baseline|enc|dec|enc_dec)(_ez)?)?"
)
_STOCK_TRANSFORMER_PATTERN = regex.compile(
    r"transformer(_(tiny|iwslt_de_en|wmt_en_de(_big(_t2t)?)?|vaswani_wmt_en_(de|fr)_big))?"
)
_FLAGS_UNSUPPORTED_BY_PLUGIN_LAYERS = (
    "cross_self_attention",
    "no_cross_attention",
    "adaptive_softmax_cutoff",
    "base_layers",
    "encoder_xformers_att_config",
    "decoder_xformers_att_config",
    "quant_noise_scalar",
    "quant_noise_pq",
    "encoder_layers_to_keep",
    "decoder_layers_to_keep",
)


@contextmanager
def translate_load_errors(path: Path | str) -> Iterator[None]:
    """Raise `InputError` if the checkpoint at `path` is missing or the block fails to load it."""
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist")
    try:
        yield
    except pickle.UnpicklingError:
        raise InputError(
            f"{path} is damaged, or contains objects that are unsafe to load"
        ) from None
    except RuntimeError, EOFError, OSError, LookupError, AttributeError, TypeError, ValueError:
        raise InputError(f"{path} is not a complete fairseq checkpoint") from None


def get_section_flags(section: Any) -> dict[str, Any]:
    """Return the flags of a config `section`, which fairseq stores as a mapping or a Namespace."""
    return vars(section) if isinstance(section, Namespace) else dict(section or {})


def get_effective_batch_size(config: Any) -> dict[str, int | None]:
    """Return `max_tokens` and `batch_size` per update, over all ranks and accumulation steps."""
    batch_count = config["distributed_training"]["distributed_world_size"]
    batch_count *= config["optimization"]["update_freq"][-1]
    batch_limits = {name: config["dataset"][name] for name in ("max_tokens", "batch_size")}
    return {name: max_size and max_size * batch_count for name, max_size in batch_limits.items()}


def read_checkpoint_state(path: Path | str) -> dict[str, Any]:
    """Load a checkpoint. Raise `InputError` if it is damaged or could make fairseq run code."""
    with translate_load_errors(path):
        # PyTorch can't memory-map a file whose name the locale could not decode.
        state = unpickle_safely(
            lambda: torch.load(path, "cpu", weights_only=True, mmap=str(path).isprintable())
        )
        if not (state.get("cfg") or state.get("args")):
            raise ValueError("the checkpoint has neither cfg nor args")
        unsafe_setting = find_unsafe_setting([state.get("cfg"), state.get("args")])
    if unsafe_setting:
        raise InputError(f"{path} has {unsafe_setting}, so this plugin does not load it")
    return state


def write_checkpoint_state(state: dict[str, Any], path: Path) -> None:
    with open(path, "wb") as stream:
        try:
            torch.save(state, stream)
        except RuntimeError as error:  # PyTorch wraps the OSError of a full disk
            raise error.__context__ or error from None


def is_legacy_hydra_config(flags: dict[str, Any]) -> bool:
    """Return whether `flags` is a plugin model's config from a Hydra run before version 0.2.0.

    Such a run built the preset with its defaults. Later versions store all of the preset's flags.
    """
    plugin_model_match = regex.match(
        "syntax_transformer|conversion_(transformer|lstm)", str(flags.get("_name"))
    )
    return bool(plugin_model_match) and not {"syntax_dropout", "lstm_attention"} & flags.keys()


class Checkpoint(NamedTuple):
    """A checkpoint's model flags, which always include `arch`, and its inference weights."""

    path: Path
    flags: Namespace
    weights: dict[str, torch.Tensor]

    @property
    def has_plugin_layers(self) -> bool:
        """Whether the layers in `fairseq_syntax.modules` can run the model without fairseq."""
        flags = vars(self.flags)
        if _PLUGIN_TRANSFORMER_PATTERN.fullmatch(self.flags.arch):
            return "encoder_layers" in flags
        embed_dim = flags.get("decoder_embed_dim")
        return bool(
            _STOCK_TRANSFORMER_PATTERN.fullmatch(self.flags.arch)
            and embed_dim
            and flags.get("decoder_output_dim") in (None, embed_dim)
            and not any(map(flags.get, _FLAGS_UNSUPPORTED_BY_PLUGIN_LAYERS))
        )

    def load_into[Model: nn.Module](
        self, build_model: Callable[[], Model], device: str | None
    ) -> Model:
        """Load the weights into the result of `build_model`, and return it in evaluation mode.

        `device` defaults to the GPU if there is one.
        """
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        with torch.random.fork_rng(devices=[]):  # initialization must not advance the caller's RNG
            model = build_model()
        try:
            model.load_state_dict(self.weights)
        except RuntimeError:
            raise InputError(
                f"the weights in {self.path} don't match its flags and the dictionaries"
            ) from None
        try:
            return model.to(device).eval()
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"can't use the device {device}: {error}") from None


def get_inference_weights(state: dict[str, Any]) -> dict[str, torch.Tensor]:
    """Return the weights that validation scored: those of ``--store-ema``, or else the model's."""
    return state.get("extra_state", {}).get("ema") or state["model"]


def read_checkpoint(path: Path) -> Checkpoint:
    state = read_checkpoint_state(path)
    with translate_load_errors(path):
        model_config = state.get("args") or state["cfg"]["model"]
        flags = get_section_flags(model_config)
        arch = flags.get("arch") or flags["_name"]
        if isinstance(model_config, dict) and is_legacy_hydra_config(flags):
            flags = {}
        return Checkpoint(
            path, Namespace(**flags | {"arch": str(arch)}), get_inference_weights(state)
        )
