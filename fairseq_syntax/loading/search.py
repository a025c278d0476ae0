"""Checkpoint loading, and the choice between the fast search and fairseq's generator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fairseq_syntax.checkpoints.serialization import Checkpoint
from fairseq_syntax.errors import InputError
from fairseq_syntax.modules.attention import is_formula_unchanged
from fairseq_syntax.modules.stack import InferenceModel
from fairseq_syntax.search.beam import BeamSearch
from fairseq_syntax.search.config import SearchFunction
lazy from fairseq_syntax.tasks.fairseq_search import FairseqSearch


class LoadedSearch(NamedTuple):
    """A search and its first checkpoint's `model`: an `InferenceModel` or a fairseq model."""

    search: SearchFunction
    max_source_positions: int
    model: Any


def _can_skip_fairseq(checkpoint: Checkpoint) -> bool:
    return checkpoint.has_plugin_layers and not getattr(checkpoint.flags, "plain_layers", False)


def load_search(
    checkpoints: Sequence[Checkpoint],
    dictionary_paths: Sequence[Path],
    vocabulary_sizes: tuple[int, int],
    device: str | None,
    precision: str,
    cuda_graphs: bool,
    plain_layers: bool,
) -> LoadedSearch:
    """Load `checkpoints` as an ensemble, and return the fastest search that supports it.

    fairseq is slow to import, so it is used only if `InferenceModel` cannot run the checkpoints.
    """
    if not plain_layers and all(map(_can_skip_fairseq, checkpoints)) and is_formula_unchanged():
        models: list[Any] = [
            InferenceModel.from_checkpoint(checkpoint, vocabulary_sizes, device)
            for checkpoint in checkpoints
        ]
    else:
        search = FairseqSearch(checkpoints, dictionary_paths, device, plain_layers)
        models = search.models
        if not all(getattr(model, "can_use_kernels", False) for model in models):
            if cuda_graphs:
                raise InputError(
                    "--cuda-graphs requires the fast search, which does not support this model"
                )
            return LoadedSearch(search, search.max_source_positions, models[0])
    max_positions = min(model.encoder.position_count for model in models)
    return LoadedSearch(BeamSearch(models, precision, cuda_graphs), max_positions, models[0])
