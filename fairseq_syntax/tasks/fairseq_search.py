"""An adapter that gives fairseq's generator the interface of the fast search.

It runs the models that the fast search does not support.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from fairseq import checkpoint_utils, models
from fairseq.data import Dictionary, data_utils
from fairseq.search import Sampling
from fairseq.sequence_generator import SequenceGenerator
from numpy import ndarray

from fairseq_syntax.checkpoints.serialization import Checkpoint
from fairseq_syntax.models.transformer import SyntaxTransformer
from fairseq_syntax.search.config import BeamSearchConfig, Hypothesis
from fairseq_syntax.text.vocabulary import PAD

_MAX_BATCH_TOKENS = 2000


def convert_fairseq_hypotheses(hypotheses: Sequence[dict[str, Any]]) -> list[Hypothesis]:
    """Convert fairseq's n-best list for one source to `Hypothesis` objects."""
    return [
        Hypothesis(
            float(hypothesis["score"]),
            hypothesis["tokens"].cpu().numpy(),
            hypothesis["positional_scores"].float().cumsum(0).cpu().numpy(),
        )
        for hypothesis in hypotheses
    ]


class FairseqSearch:
    """A search function that decodes an ensemble with fairseq's `SequenceGenerator`."""

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        dictionary_paths: Sequence[Path],
        device: str | None,
        plain_layers: bool = False,
    ) -> None:
        source_dictionary, self.target_dictionary = (
            Dictionary.load(str(path)) for path in dictionary_paths
        )
        task = SimpleNamespace(
            source_dictionary=source_dictionary, target_dictionary=self.target_dictionary
        )
        self.models: list[Any] = []
        for checkpoint in reversed(checkpoints):  # so that `config` ends as the first model's
            config = checkpoint_utils.load_checkpoint_to_cpu(str(checkpoint.path))["cfg"]
            model = checkpoint.load_into(
                partial(models.build_model, config.model, task, True), device
            )
            config.generation.no_beamable_mm = True  # BeamableMM needs a constant beam size
            model.prepare_for_inference_(config)
            if plain_layers and isinstance(model, SyntaxTransformer):
                model.use_plain_layers()
            self.models.insert(0, model)
        self.uses_left_padding = getattr(config.task, "left_pad_source", False) in (True, "True")
        self.max_source_positions = min(model.max_positions()[0] for model in self.models)

    def __call__(
        self, sources: Sequence[Sequence[int] | ndarray], config: BeamSearchConfig
    ) -> list[list[Hypothesis]]:
        """Return the n-best list of each source. Batches are formed by decreasing length."""
        top_k = min(config.sampling_top_k, len(self.target_dictionary))
        generator = SequenceGenerator(
            self.models,
            self.target_dictionary,
            config.beam_size,
            max_len_b=config.max_len_b,
            len_penalty=config.lenpen,
            temperature=config.temperature,
            search_strategy=Sampling(self.target_dictionary, top_k) if top_k else None,
        )
        generator.token_indices_to_suppress = torch.tensor(config.suppressed_token_ids)
        device = next(self.models[0].parameters()).device
        pending_indices = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        nbest_lists: list[list[Hypothesis]] = [[] for _ in sources]
        while pending_indices:
            batch_size = max(1, _MAX_BATCH_TOKENS // len(sources[pending_indices[0]]))
            batch_indices = pending_indices[:batch_size]
            del pending_indices[:batch_size]
            src_tokens = data_utils.collate_tokens(
                [torch.as_tensor(sources[index]) for index in batch_indices],
                PAD,
                left_pad=self.uses_left_padding,
            ).to(device)
            net_input = {"src_tokens": src_tokens, "src_lengths": src_tokens.ne(PAD).sum(1)}
            batch_hypotheses = generator.generate(self.models, {"net_input": net_input})
            for index, hypotheses in zip(batch_indices, batch_hypotheses, strict=True):
                nbest_lists[index] = convert_fairseq_hypotheses(hypotheses[: config.nbest])
            config.report_progress(len(batch_indices))
        return nbest_lists
